using Fief;

static class First {
  static void Main() {
    var pack = Pack.FromScript("towns", "table Town rows 3 { gold: num }\nrule tax for Town { gold += 1 }");
    using (var content = new Content(null, pack))
    using (var world = new World(content)) {
      world.Step();
      System.Console.WriteLine(world.Nums("Town.gold")[0]);
    }
  }
}
