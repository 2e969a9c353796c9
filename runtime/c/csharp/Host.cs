// Routines in C#, and the packs that call them.
using System;
using System.Collections.Generic;
using System.Linq;
using System.Runtime.InteropServices;
using static Fief.Native;

namespace Fief {
  /// <summary>What a routine reads and writes, each as a script would write it.</summary>
  public sealed class Uses {
    public string[] Reads = {}, Writes = {}, AddsTo = {};
    public string When, Stage;
  }

  /// <summary>A function or system is called on many threads at once. An exception in a routine is a fault.</summary>
  public sealed class Host : IDisposable {
    // Unity finds callbacks by this name when it compiles ahead of time.
    sealed class MonoPInvokeCallbackAttribute : Attribute {
      public MonoPInvokeCallbackAttribute(Type type) {}
    }

    // A world may outlive its host, so routines are kept for good.
    static readonly List<Action<Call>> Routines = new List<Action<Call>>();
    static readonly Routine Callback = Run;
    internal readonly Handle Handle;

    public Host(bool standIns = false) { Check(fief_host_new(standIns, out Handle)); }
    public Host Function(string header, Action<Call> work, Uses uses = null) => Add(0, header, work, uses);
    public Host Effect(string header, Action<Call> work, Uses uses = null) => Add(1, header, work, uses);
    public Host System(string header, Action<Call> work, Uses uses) => Add(2, header, work, uses);
    public void Dispose() => Handle.Dispose();

    Host Add(uint kind, string header, Action<Call> work, Uses uses) {
      uses = uses ?? new Uses();
      using (var pins = new Pins()) lock (Routines) {
        Func<string[], RawArray> list = texts => new RawArray { First = pins.Texts(texts), Count = (IntPtr)texts.Length };
        var raw = new RawUses {
          Reads = list(uses.Reads), Writes = list(uses.Writes), AddsTo = list(uses.AddsTo),
          When = pins.Text(uses.When), Stage = pins.Text(uses.Stage),
        };
        Check(fief_host_add(Handle, kind, Utf8(header), ref raw, Callback, (IntPtr)Routines.Count));
        Routines.Add(work);
      }
      return this;
    }

    [MonoPInvokeCallback(typeof(Routine))]
    static bool Run(IntPtr call, IntPtr user) {
      try {
        Action<Call> work;
        lock (Routines) work = Routines[(int)user];
        work(new Call(call));
        return true;
      } catch (Exception error) {
        fief_call_fail(call, Utf8(error.Message.Replace('\0', ' ')));
        return false;
      }
    }
  }

  /// <summary>A batch of rows, until its routine returns. Each array has an item for each row.</summary>
  public sealed class Call {
    readonly IntPtr call;
    public readonly int Rows;
    /// <summary>If so, an effect must do nothing outside the world.</summary>
    public readonly bool IsPreview;

    internal Call(IntPtr call) {
      this.call = call;
      Check(fief_call_about(call, out var rows, out IsPreview));
      Rows = (int)rows;
    }

    public double[] Nums(string name) {
      Check(fief_call_read_nums(call, Utf8(name), out var first));
      var nums = new double[Rows];
      Marshal.Copy(first, nums, 0, Rows);
      return nums;
    }

    public long[] Ints(string name) {
      Check(fief_call_read_ints(call, Utf8(name), out var first));
      var ints = new long[Rows];
      Marshal.Copy(first, ints, 0, Rows);
      return ints;
    }

    public string[] Texts(string name) {
      Check(fief_call_read_texts(call, Utf8(name), out var first));
      return Enumerable.Range(0, Rows).Select(row => Text(Marshal.ReadIntPtr(first, row * IntPtr.Size))).ToArray();
    }

    public Entity[] Entities(string name) {
      Check(fief_call_read_entities(call, Utf8(name), out var first));
      return Items(first, (IntPtr)Rows, (Entity it) => it);
    }

    public void Write(string name, double[] nums) {
      Check(fief_call_write_nums(call, Utf8(name), out var first));
      Marshal.Copy(Whole(nums), 0, first, Rows);
    }

    public void Write(string name, long[] ints) {
      Check(fief_call_write_ints(call, Utf8(name), out var first));
      Marshal.Copy(Whole(ints), 0, first, Rows);
    }

    public void Write(string name, Entity[] links) => Check(fief_call_write_entities(call, Utf8(name), Whole(links)));
    public void Result(double[] nums) => Write(null, nums);
    public void Result(long[] ints) => Write(null, ints);

    public void Result(string[] texts) {
      using (var pins = new Pins()) Check(fief_call_result_texts(call, pins.Texts(Whole(texts))));
    }

    T[] Whole<T>(T[] items) =>
      items.Length == Rows ? items : throw new FiefException(Status.BadArgument, $"{items.Length} values are given for {Rows} rows");
  }

  public sealed class Pack {
    internal string Path, Script;
    public static Pack Open(string path) => new Pack { Path = path };
    public static Pack FromScript(string name, string script) => new Pack { Path = name, Script = script };
  }

  /// <summary>Checked and compiled packs, from which any number of worlds can be made.</summary>
  public sealed class Content : IDisposable {
    internal readonly Handle Handle;

    /// <summary>The host may be null.</summary>
    public Content(Host host, params Pack[] packs) {
      using (var pins = new Pins()) {
        var raw = packs.Select(pack => new RawPack { Path = pins.Text(pack.Path), Script = pins.Text(pack.Script) }).ToArray();
        Check(fief_content_load(host?.Handle ?? new Handle(), raw, (IntPtr)raw.Length, out Handle));
      }
    }

    public ulong Checksum() {
      Check(fief_content_checksum(Handle, out var checksum));
      return checksum;
    }

    public void Dispose() => Handle.Dispose();
  }
}
