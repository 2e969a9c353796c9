// A world. Each method is the function of fief.h with its name, and throws a FiefException where that fails.
using System;
using System.Collections.Generic;
using System.Linq;
using System.Runtime.InteropServices;
using static Fief.Native;
using Args = System.Collections.Generic.IDictionary<string, object>;

namespace Fief {
  public sealed class Settings {
    public ulong? Seed;
    public string Language;
    public bool DropUnknown, Interpret;
  }

  public sealed class Query : IDisposable {
    internal Handle Handle;
    public void Dispose() => Handle.Dispose();
  }

  /// <summary>A column that is read in place. It throws once its world has been changed or disposed.</summary>
  public sealed class Column<T> {
    internal Func<int, T> Read;
    internal World World;
    internal long Version;
    public int Count { get; internal set; }

    public T this[int row] {
      get {
        if (World.Version != Version) throw new FiefException(Status.Stale, "the world has changed; borrow the column again");
        T cell = (uint)row < (uint)Count ? Read(row) : throw new IndexOutOfRangeException();
        GC.KeepAlive(World);
        return cell;
      }
    }
  }

  public sealed class World : IDisposable {
    readonly Handle world;
    internal long Version;

    // For each call that takes a pointer that is not const.
    Handle Changed { get { Version++; return world; } }

    delegate Status Maker(ref RawSettings settings, out Handle world);

    World(Handle world) { this.world = world; }

    World(Settings settings, Maker make) {
      settings = settings ?? new Settings();
      using (var pins = new Pins()) {
        var raw = new RawSettings {
          Seed = settings.Seed ?? 0, Language = pins.Text(settings.Language), HasSeed = Convert.ToByte(settings.Seed.HasValue),
          DropUnknown = Convert.ToByte(settings.DropUnknown), Interpret = Convert.ToByte(settings.Interpret),
        };
        Check(make(ref raw, out world));
      }
    }

    public World(Content content, Settings settings = null)
      : this(settings, (ref RawSettings raw, out Handle made) => fief_world_new(content.Handle, ref raw, out made)) {}

    public static World Open(Content content, string path, Settings settings = null) =>
      new World(settings, (ref RawSettings raw, out Handle made) => fief_world_open(content.Handle, Utf8(path), ref raw, out made));

    public static World Load(Content content, byte[] save, Settings settings = null) =>
      new World(settings, (ref RawSettings raw, out Handle made) => fief_world_load(content.Handle, save, (IntPtr)save.Length, ref raw, out made));

    public static World PlayReplay(Content content, byte[] replay, Settings settings = null) =>
      new World(settings, (ref RawSettings raw, out Handle made) => fief_replay_play(content.Handle, replay, (IntPtr)replay.Length, ref raw, out made));

    public void Dispose() => Changed.Dispose();
    public World Clone(bool isPreview = false) => new World(After(fief_world_clone(world, isPreview, out var copy), copy));
    public void Refresh(World source, bool isPreview = false) => Check(fief_world_refresh(Changed, source.world, isPreview));

    public void Step() => Check(fief_step(Changed));
    public void Stop() => Check(fief_stop(world));
    public Date Today() => After(fief_today(world, out var date), date);
    public ulong Fingerprint() => After(fief_fingerprint(Changed, out var fingerprint), fingerprint);
    public long BytesInUse() => (long)After(fief_bytes_in_use(world, out var bytes), bytes);
    public void SetLanguage(string language) => Check(fief_set_language(Changed, Utf8(language)));
    public Line[] TakeOutput() => Take<Line.Raw, Line>(fief_take_output(Changed, out var first, out var count), first, count, Line.Of);
    public Fault[] TakeFaults() => Take<Fault.Raw, Fault>(fief_take_faults(Changed, out var first, out var count), first, count, Fault.Of);

    public void Save(string path) => Check(fief_save(world, Utf8(path)));
    public byte[] SaveBytes() => TakeBytes(fief_save_bytes(world, out var first, out var count), first, count);
    public void SetBlob(string name, byte[] bytes) => Check(fief_set_blob(Changed, Utf8(name), bytes, (IntPtr)(bytes?.Length ?? 0)));
    public byte[] Blob(string name) => TakeBytes(fief_blob(world, Utf8(name), out var first, out var count), first, count);

    public Entity Entity(string table, string key) => After(fief_entity(world, Utf8(table), Utf8(key), out var entity), entity);
    public string Name(Entity entity) => TakeText(fief_name(world, entity, out var name), name);
    public Entity[] Rows(string table) => Take(fief_rows(world, Utf8(table), out var first, out var count), first, count, (Entity it) => it);
    public Entity[] Links(string field) => Take(fief_links(world, Utf8(field), out var first, out var count), first, count, (Entity it) => it);
    public Entity Pair(string relation, Entity from, Entity to) => After(fief_pair(world, Utf8(relation), from, to, out var pair), pair);
    public object Get(string field, Entity owner = default(Entity)) => TakeValue(fief_get(world, Utf8(field), owner, out var value), value);
    public void Set(string field, Entity owner, object value) => Check(With(pins => fief_set(Changed, Utf8(field), owner, pins.Value(value))));
    public void Remove(Entity entity) => Check(fief_remove(Changed, entity));

    public Column<double> Nums(string field) => Borrow(field, Cell.F64, (first, row) => BitConverter.Int64BitsToDouble(Marshal.ReadInt64(first, 8 * row)));

    public Column<long> Ints(string field, Cell cell = Cell.I64) => Borrow(field, cell, (first, row) => {
      switch (cell) {
        case Cell.U8: return Marshal.ReadByte(first, row);
        case Cell.I8: return (sbyte)Marshal.ReadByte(first, row);
        case Cell.U16: return (ushort)Marshal.ReadInt16(first, 2 * row);
        case Cell.I16: return Marshal.ReadInt16(first, 2 * row);
        case Cell.U32: return (uint)Marshal.ReadInt32(first, 4 * row);
        case Cell.I32: return Marshal.ReadInt32(first, 4 * row);
        default: return Marshal.ReadInt64(first, 8 * row);
      }
    });

    public KeyValuePair<object, object>[] Entries(string collection, Entity owner = default(Entity)) =>
      Take(fief_entries(world, Utf8(collection), owner, out var first, out var count), first, count,
           (RawEntry it) => new KeyValuePair<object, object>(it.Key.Read(), it.Value.Read()));

    public void SetEntry(string collection, Entity owner, object key, object value) =>
      Check(With(pins => fief_set_entry(Changed, Utf8(collection), owner, pins.Value(key), pins.Value(value))));

    public Entity[] Spawn(string table, string[] columns, params object[][] rows) => With(pins => {
      if (rows.Any(row => row.Length != columns.Length)) throw new FiefException(Status.BadArgument, "each row needs a value for each column");
      var values = rows.SelectMany(row => row).Select(pins.Value).ToArray();
      var status = fief_spawn(Changed, Utf8(table), pins.Texts(columns), (IntPtr)columns.Length, values, (IntPtr)rows.Length, out var first);
      return Take(status, first, (IntPtr)rows.Length, (Entity it) => it);
    });

    public Changes ChangesSince(World earlier, params string[] fields) => With(pins =>
      TakeOne<Changes.Raw, Changes>(fief_changes_since(world, earlier.world, pins.Texts(fields), (IntPtr)fields.Length, out var one), one, Changes.Of));

    public void Eval(string code) => Check(fief_eval(Changed, Utf8(code)));

    public Query Prepare(string[] names, string[] types, string code) => With(pins => {
      if (names.Length != types.Length) throw new FiefException(Status.BadArgument, "each parameter needs a name and a type");
      return new Query { Handle = After(fief_prepare(world, pins.Texts(names), pins.Texts(types), (IntPtr)names.Length, Utf8(code), out var query), query) };
    });

    public object Ask(Query query, params object[] args) => With(pins =>
      TakeValue(fief_ask(world, query.Handle, args.Select(pins.Value).ToArray(), (IntPtr)args.Length, out var answer), answer));

    public void Control(Entity entity, bool isControlled) => Check(fief_control(Changed, entity, isControlled));
    public void Fire(string name, Entity on, Args args = null) => Check(With(pins => fief_fire(Changed, pins.Firing(name, on, args))));
    public Choice[] Choices() => Take<Choice.Raw, Choice>(fief_choices(Changed, out var first, out var count), first, count, Choice.Of);
    public void Answer(ulong choice, string option) => Check(fief_answer(Changed, choice, Utf8(option)));
    public Preview PreviewChoice(ulong choice) => TakeOne<Preview.Raw, Preview>(fief_preview_choice(Changed, choice, out var one), one, Fief.Preview.Of);
    public Explanation WhyValue(string code) => TakeOne<Explanation.Raw, Explanation>(fief_why_value(Changed, Utf8(code), out var one), one, Explanation.Of);

    public Preview Preview(string name, Entity on, Args args = null) => With(pins =>
      TakeOne<Preview.Raw, Preview>(fief_preview(Changed, pins.Firing(name, on, args), out var one), one, Fief.Preview.Of));

    public Explanation Why(string name, Entity on, Args args = null) => With(pins =>
      TakeOne<Explanation.Raw, Explanation>(fief_why(Changed, pins.Firing(name, on, args), out var one), one, Explanation.Of));

    public Decision[] Decisions(Entity of) =>
      Take<Decision.Raw, Decision>(fief_decisions(Changed, of, out var first, out var count), first, count, Fief.Decision.Of);

    /// <summary>Null if it is hidden.</summary>
    public Decision Decision(string name, Entity of, Args targets = null) => With(pins =>
      Take<Decision.Raw, Decision>(fief_decision(Changed, pins.Firing(name, of, targets), out var first, out var count), first, count, Fief.Decision.Of).FirstOrDefault());

    public Candidate[] Candidates(string decision, Entity of) =>
      Take<Candidate.Raw, Candidate>(fief_candidates(Changed, Utf8(decision), of, out var first, out var count), first, count, Candidate.Of);

    public byte[] CommandFire(string name, Entity on, Args args = null) => With(pins =>
      TakeBytes(fief_command_fire(world, pins.Firing(name, on, args), out var first, out var count), first, count));

    public byte[] CommandSet(string field, Entity owner, object value) => With(pins =>
      TakeBytes(fief_command_set(world, Utf8(field), owner, pins.Value(value), out var first, out var count), first, count));

    public byte[] CommandAnswer(ulong choice, string option) => TakeBytes(fief_command_answer(Changed, choice, Utf8(option), out var first, out var count), first, count);
    public byte[] CommandControl(Entity entity, bool isControlled) => TakeBytes(fief_command_control(world, entity, isControlled, out var first, out var count), first, count);
    public byte[] CommandEval(string code) => TakeBytes(fief_command_eval(world, Utf8(code), out var first, out var count), first, count);
    public void Apply(byte[] command) => Check(fief_apply(Changed, command, (IntPtr)command.Length));
    public void Record() => Check(fief_record(Changed));
    public byte[] Replay() => TakeBytes(fief_replay(Changed, out var first, out var count), first, count);

    Column<T> Borrow<T>(string field, Cell cell, Func<IntPtr, int, T> read) {
      Check(fief_column(world, Utf8(field), cell, out var first, out var count));
      return new Column<T> { Read = row => read(first, row), World = this, Version = Version, Count = (int)count };
    }

    static T After<T>(Status status, T result) {
      Check(status);
      return result;
    }

    static T With<T>(Func<Pins, T> call) {
      using (var pins = new Pins()) return call(pins);
    }
  }
}
