// Reads each kind of record through the wrapper, so that a struct that differs from fief.h is noticed.
using System;
using System.Collections.Generic;
using System.Linq;
using System.Runtime.CompilerServices;
using Fief;

static class Wrapper {
  static void Same(object found, object wanted, [CallerLineNumber] int line = 0) {
    if (!Equals(found, wanted)) throw new Exception($"line {line}: {found} is not {wanted}");
  }

  static void Fails(Status status, Action call, [CallerLineNumber] int line = 0) {
    try { call(); } catch (FiefException error) { Same(error.Status, status, line); return; }
    throw new Exception($"line {line}: it has not failed");
  }

  static void Main(string[] args) {
    var host = new Host()
      .Function("cry(name: text) -> text", call => call.Result(call.Texts("name").Select(name => name + "!").ToArray()))
      .Function("broken(gold: num) -> num", call => { throw new Exception("no scales for " + call.Nums("gold")[0]); })
      .System("ally for Town", call => call.Write("ally", call.Entities("self")), new Uses { Reads = new[] { "self" }, Writes = new[] { "ally" } });
    var content = new Content(host, Pack.Open(args[0]));
    var world = new World(content, new Settings { Seed = 3, Interpret = true });
    var towns = world.Spawn("Town", new[] { "name", "rank" }, new object[] { "Köln", 4 }, new object[] { "Hull", 9 });
    Entity cologne = towns[0], hull = towns[1];
    Same(world.Name(cologne), "Köln");
    Same(world.Get("motto"), "Köln über alles");
    Fails(Status.UnknownName, () => world.Get("Town.silver", hull));

    var copy = world.Clone();
    var ranks = world.Ints("Town.rank", Cell.U8);
    Same(ranks[1], 9L);
    world.Set("Town.gold", cologne, 99.0);
    Fails(Status.Stale, () => Console.Write(ranks[1]));
    var change = world.ChangesSince(copy, "Town.gold").Written.Single();
    Same($"{change.Field} {change.Before} {change.After} {change.Amount}", "Town.gold 10 99 89");
    world.Step();
    copy.Refresh(world);
    Same(copy.Nums("Town.gold")[0], 100.0);
    Same(world.Links("Town.ally")[1], hull);
    world.SetEntry("Town.stock", hull, "wool", 3);
    Same(world.Entries("Town.stock", hull).Single(), new KeyValuePair<object, object>("wool", 3L));
    Same(world.Ask(world.Prepare(new[] { "town" }, new[] { "Town" }, "2 * town.gold"), cologne), 200.0);

    var fee = new Dictionary<string, object> { ["fee"] = 30.0 };
    world.Control(cologne, true);
    world.Record();
    world.Apply(world.CommandFire("fair", cologne, fee));
    var choice = world.Choices().Single();
    Same($"{choice.Title} {choice.Clauses["picture"]} {choice.Options[1].Label}", "A fair in Köln fair.png Skip it");
    Same(choice.Options[0].Conditions.Single().Value, true);
    var hold = world.PreviewChoice(choice.Id).Parts.Single(part => part.Name == "hold");
    Same(hold.Parts.SelectMany(part => part.Changes).First().Amount, -30.0);
    Same(hold.Parts.Single(part => part.Kind == PreviewKind.Spawn).Cells["name"], "Fairground");
    world.Apply(world.CommandAnswer(choice.Id, "hold"));
    var line = world.TakeOutput().Single();
    Same($"{line.Date} {line.Text}", $"{world.Today()} Köln!");
    world.Fire("fair", cologne, fee);
    world.Answer(world.Choices().Single().Id, "skip");
    Same(world.TakeFaults().Single().Message.EndsWith("no scales for 70"), true);

    world.Eval("spawn Road { from: Town[0], to: Town[1] }");
    Same(world.Decisions(cologne).Single().TargetCount, 1);
    var targets = world.Candidates("gift", cologne).Single().Targets;
    Same(world.Decision("gift", cologne, targets).Title, "A gift for Hull");
    Same(world.Why("gift", cologne, targets).Value, true);
    Same(world.WhyValue("Town[0].gold + 1").Value, 71.0);

    world.SetBlob("camera", new byte[] { 1, 2 });
    Same(World.Load(content, world.SaveBytes()).Blob("camera")[1], (byte)2);
    Same(World.PlayReplay(content, world.Replay()).Fingerprint(), world.Fingerprint());
    world.Remove(hull);
    Fails(Status.Stale, () => world.Name(hull));
  }
}
