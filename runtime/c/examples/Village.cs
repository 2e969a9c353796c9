// Plays a winter in the village. Usage: mono Village.exe PACK SAVE
using System;
using System.Linq;
using Fief;

static class Village {
  // The poor glean most, and nobody does in the snow.
  static void Gleanings(Call call) {
    long[] bread = call.Ints("bread"), month = call.Ints("month");
    call.Result(bread.Select((held, row) => month[row] <= 2 ? 0 : (60 - held) / 4).ToArray());
  }

  static void Main(string[] args) {
    using (var host = new Host().Function("gleanings(bread: int, month: int) -> int", Gleanings))
    using (var content = new Content(host, Pack.Open(args[0])))
    using (var world = new World(content)) {
      world.Control(world.Entity("House", "fold"), true);
      for (int day = 0; day < 182; day++) {
        world.Step();
        foreach (var choice in world.Choices()) {
          var taken = choice.Options.FirstOrDefault(option => option.Closed == null);
          if (taken == null) continue;
          Console.WriteLine($"{choice.Title}: {taken.Label}");
          world.Answer(choice.Id, taken.Name);
        }
      }
      var houses = world.Rows("House");
      var bread = world.Ints("House.bread", Cell.U8);
      for (int row = 0; row < bread.Count; row++) Console.WriteLine($"{world.Name(houses[row])} has {bread[row]} bread");

      world.Save(args[1]);
      using (var loaded = World.Open(content, args[1]))
        Console.WriteLine(loaded.Fingerprint() == world.Fingerprint() ? "The save holds the same world" : "The save differs");
    }
  }
}
