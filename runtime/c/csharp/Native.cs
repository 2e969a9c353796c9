// The functions of fief.h, and how values cross to them.
using System;
using System.Collections.Generic;
using System.Linq;
using System.Runtime.InteropServices;
using System.Text;
using Size = System.IntPtr;

namespace Fief {
  static class Native {
#if UNITY_IOS && !UNITY_EDITOR
    const string Library = "__Internal";
#else
    const string Library = "fief";
#endif
    const UnmanagedType U1 = UnmanagedType.U1;

    [UnmanagedFunctionPointer(CallingConvention.Cdecl)]
    [return: MarshalAs(U1)]
    public delegate bool Routine(IntPtr call, IntPtr user);

    [DllImport(Library)] public static extern IntPtr fief_message();
    [DllImport(Library)] public static extern Status fief_free(IntPtr given);
    [DllImport(Library)] public static extern Status fief_host_new([MarshalAs(U1)] bool standIns, out Handle host);
    [DllImport(Library)] public static extern Status fief_host_add(Handle host, uint kind, byte[] header, ref RawUses uses, Routine routine, IntPtr user);
    [DllImport(Library)] public static extern Status fief_content_load(Handle host, RawPack[] packs, Size count, out Handle content);
    [DllImport(Library)] public static extern Status fief_content_checksum(Handle content, out ulong checksum);
    [DllImport(Library)] public static extern Status fief_call_about(IntPtr call, out Size rows, [MarshalAs(U1)] out bool isPreview);
    [DllImport(Library)] public static extern Status fief_call_fail(IntPtr call, byte[] message);
    [DllImport(Library)] public static extern Status fief_call_read_nums(IntPtr call, byte[] name, out IntPtr first);
    [DllImport(Library)] public static extern Status fief_call_read_ints(IntPtr call, byte[] name, out IntPtr first);
    [DllImport(Library)] public static extern Status fief_call_read_texts(IntPtr call, byte[] name, out IntPtr first);
    [DllImport(Library)] public static extern Status fief_call_read_entities(IntPtr call, byte[] name, out IntPtr first);
    [DllImport(Library)] public static extern Status fief_call_write_nums(IntPtr call, byte[] name, out IntPtr first);
    [DllImport(Library)] public static extern Status fief_call_write_ints(IntPtr call, byte[] name, out IntPtr first);
    [DllImport(Library)] public static extern Status fief_call_write_entities(IntPtr call, byte[] name, Entity[] links);
    [DllImport(Library)] public static extern Status fief_call_result_texts(IntPtr call, IntPtr results);
    [DllImport(Library)] public static extern Status fief_world_new(Handle content, ref RawSettings settings, out Handle world);
    [DllImport(Library)] public static extern Status fief_world_open(Handle content, byte[] path, ref RawSettings settings, out Handle world);
    [DllImport(Library)] public static extern Status fief_world_load(Handle content, byte[] bytes, Size length, ref RawSettings settings, out Handle world);
    [DllImport(Library)] public static extern Status fief_world_clone(Handle world, [MarshalAs(U1)] bool isPreview, out Handle copy);
    [DllImport(Library)] public static extern Status fief_world_refresh(Handle copy, Handle source, [MarshalAs(U1)] bool isPreview);
    [DllImport(Library)] public static extern Status fief_step(Handle world);
    [DllImport(Library)] public static extern Status fief_stop(Handle world);
    [DllImport(Library)] public static extern Status fief_today(Handle world, out Date date);
    [DllImport(Library)] public static extern Status fief_fingerprint(Handle world, out ulong fingerprint);
    [DllImport(Library)] public static extern Status fief_bytes_in_use(Handle world, out Size bytes);
    [DllImport(Library)] public static extern Status fief_set_language(Handle world, byte[] language);
    [DllImport(Library)] public static extern Status fief_take_output(Handle world, out IntPtr first, out Size count);
    [DllImport(Library)] public static extern Status fief_take_faults(Handle world, out IntPtr first, out Size count);
    [DllImport(Library)] public static extern Status fief_save(Handle world, byte[] path);
    [DllImport(Library)] public static extern Status fief_save_bytes(Handle world, out IntPtr first, out Size count);
    [DllImport(Library)] public static extern Status fief_set_blob(Handle world, byte[] name, byte[] bytes, Size length);
    [DllImport(Library)] public static extern Status fief_blob(Handle world, byte[] name, out IntPtr first, out Size count);
    [DllImport(Library)] public static extern Status fief_entity(Handle world, byte[] table, byte[] key, out Entity entity);
    [DllImport(Library)] public static extern Status fief_name(Handle world, Entity entity, out IntPtr name);
    [DllImport(Library)] public static extern Status fief_rows(Handle world, byte[] table, out IntPtr first, out Size count);
    [DllImport(Library)] public static extern Status fief_links(Handle world, byte[] field, out IntPtr first, out Size count);
    [DllImport(Library)] public static extern Status fief_column(Handle world, byte[] field, Cell cell, out IntPtr first, out Size count);
    [DllImport(Library)] public static extern Status fief_get(Handle world, byte[] field, Entity owner, out RawValue value);
    [DllImport(Library)] public static extern Status fief_set(Handle world, byte[] field, Entity owner, RawValue value);
    [DllImport(Library)] public static extern Status fief_entries(Handle world, byte[] collection, Entity owner, out IntPtr first, out Size count);
    [DllImport(Library)] public static extern Status fief_set_entry(Handle world, byte[] collection, Entity owner, RawValue key, RawValue value);
    [DllImport(Library)] public static extern Status fief_pair(Handle world, byte[] relation, Entity from, Entity to, out Entity pair);
    [DllImport(Library)] public static extern Status fief_spawn(Handle world, byte[] table, IntPtr columns, Size columnCount, RawValue[] values, Size rows, out IntPtr first);
    [DllImport(Library)] public static extern Status fief_remove(Handle world, Entity entity);
    [DllImport(Library)] public static extern Status fief_changes_since(Handle world, Handle earlier, IntPtr fields, Size count, out IntPtr changes);
    [DllImport(Library)] public static extern Status fief_eval(Handle world, byte[] code);
    [DllImport(Library)] public static extern Status fief_prepare(Handle world, IntPtr names, IntPtr types, Size count, byte[] code, out Handle query);
    [DllImport(Library)] public static extern Status fief_ask(Handle world, Handle query, RawValue[] args, Size count, out RawValue answer);
    [DllImport(Library)] public static extern Status fief_control(Handle world, Entity entity, [MarshalAs(U1)] bool isControlled);
    [DllImport(Library)] public static extern Status fief_fire(Handle world, RawFiring firing);
    [DllImport(Library)] public static extern Status fief_choices(Handle world, out IntPtr first, out Size count);
    [DllImport(Library)] public static extern Status fief_answer(Handle world, ulong choice, byte[] option);
    [DllImport(Library)] public static extern Status fief_preview(Handle world, RawFiring firing, out IntPtr preview);
    [DllImport(Library)] public static extern Status fief_preview_choice(Handle world, ulong choice, out IntPtr preview);
    [DllImport(Library)] public static extern Status fief_why(Handle world, RawFiring firing, out IntPtr explanation);
    [DllImport(Library)] public static extern Status fief_why_value(Handle world, byte[] code, out IntPtr explanation);
    [DllImport(Library)] public static extern Status fief_decisions(Handle world, Entity of, out IntPtr first, out Size count);
    [DllImport(Library)] public static extern Status fief_decision(Handle world, RawFiring firing, out IntPtr first, out Size count);
    [DllImport(Library)] public static extern Status fief_candidates(Handle world, byte[] decision, Entity of, out IntPtr first, out Size count);
    [DllImport(Library)] public static extern Status fief_command_fire(Handle world, RawFiring firing, out IntPtr first, out Size count);
    [DllImport(Library)] public static extern Status fief_command_answer(Handle world, ulong choice, byte[] option, out IntPtr first, out Size count);
    [DllImport(Library)] public static extern Status fief_command_control(Handle world, Entity entity, [MarshalAs(U1)] bool isControlled, out IntPtr first, out Size count);
    [DllImport(Library)] public static extern Status fief_command_set(Handle world, byte[] field, Entity owner, RawValue value, out IntPtr first, out Size count);
    [DllImport(Library)] public static extern Status fief_command_eval(Handle world, byte[] code, out IntPtr first, out Size count);
    [DllImport(Library)] public static extern Status fief_apply(Handle world, byte[] command, Size length);
    [DllImport(Library)] public static extern Status fief_record(Handle world);
    [DllImport(Library)] public static extern Status fief_replay(Handle world, out IntPtr first, out Size count);
    [DllImport(Library)] public static extern Status fief_replay_play(Handle content, byte[] replay, Size length, ref RawSettings settings, out Handle world);

    public static void Check(Status status) {
      if (status != Status.Ok) throw new FiefException(status, Text(fief_message()));
    }

    public static byte[] Utf8(string text) {
      if (text == null) return null;
      if (text.IndexOf('\0') >= 0) throw new FiefException(Status.BadArgument, "a text cannot hold a zero");
      return Encoding.UTF8.GetBytes(text + '\0');
    }

    public static string Text(IntPtr text) {
      if (text == IntPtr.Zero) return null;
      int length = 0;
      while (Marshal.ReadByte(text, length) != 0) length++;
      return Encoding.UTF8.GetString(Bytes(text, (Size)length));
    }

    public static byte[] Bytes(IntPtr first, Size count) {
      var bytes = new byte[(int)count];
      Marshal.Copy(first, bytes, 0, bytes.Length);
      return bytes;
    }

    public static T[] Items<Raw, T>(IntPtr first, Size count, Func<Raw, T> read) where Raw : struct =>
      Enumerable.Range(0, (int)count).Select(at => read(Marshal.PtrToStructure<Raw>(first + at * Marshal.SizeOf<Raw>()))).ToArray();

    // Each `Take` copies what a call gave, and frees it. The status comes first, so that the call has been made.
    public static T[] Take<Raw, T>(Status status, IntPtr first, Size count, Func<Raw, T> read) where Raw : struct {
      Check(status);
      try { return Items(first, count, read); } finally { fief_free(first); }
    }

    public static T TakeOne<Raw, T>(Status status, IntPtr one, Func<Raw, T> read) where Raw : struct =>
      Take(status, one, (Size)1, read)[0];

    public static byte[] TakeBytes(Status status, IntPtr first, Size count) {
      Check(status);
      try { return Bytes(first, count); } finally { fief_free(first); }
    }

    public static string TakeText(Status status, IntPtr text) {
      Check(status);
      try { return Text(text); } finally { fief_free(text); }
    }

    public static object TakeValue(Status status, RawValue value) {
      Check(status);
      try { return value.Read(); } finally { fief_free(value.Text); }
    }
  }

  sealed class Handle : SafeHandle {
    public Handle() : base(IntPtr.Zero, true) {}
    public override bool IsInvalid => handle == IntPtr.Zero;
    protected override bool ReleaseHandle() => Native.fief_free(handle) == Status.Ok;
  }

  // Keeps what a call's arguments point to in place until it is disposed.
  sealed class Pins : IDisposable {
    readonly List<GCHandle> pinned = new List<GCHandle>();

    public IntPtr Array(Array items) {
      if (items == null) return IntPtr.Zero;
      pinned.Add(GCHandle.Alloc(items, GCHandleType.Pinned));
      return pinned[pinned.Count - 1].AddrOfPinnedObject();
    }

    public IntPtr Text(string text) => Array(Native.Utf8(text));
    public IntPtr Texts(IEnumerable<string> texts) => Array(texts.Select(Text).ToArray());

    public RawValue Value(object value) {
      if (value is int || value is long) return new RawValue { Kind = 1, Integer = Convert.ToInt64(value) };
      if (value is float || value is double) return new RawValue { Kind = 2, Number = Convert.ToDouble(value) };
      if (value is bool) return new RawValue { Kind = 3, Integer = Convert.ToInt64(value) };
      if (value is Date) return new RawValue { Kind = 4, Date = (Date)value };
      if (value is string) return new RawValue { Kind = 5, Text = Text((string)value) };
      if (value is Entity) return new RawValue { Kind = 6, Entity = (Entity)value };
      throw new FiefException(Status.WrongType, $"`{value ?? "null"}` is of no type of Fief's");
    }

    public RawFiring Firing(string name, Entity on, IDictionary<string, object> args) {
      var named = (args ?? new Dictionary<string, object>()).Select(arg => new RawNamed { Name = Text(arg.Key), Value = Value(arg.Value) }).ToArray();
      return new RawFiring { Event = Text(name), On = on, Args = Array(named), Count = (Size)named.Length };
    }

    public void Dispose() => pinned.ForEach(pin => pin.Free());
  }

#pragma warning disable 649 // The library fills these.
  struct RawValue {
    public uint Kind;
    public Date Date;
    public long Integer;
    public double Number;
    public IntPtr Text;
    public Entity Entity;

    public object Read() {
      switch (Kind) {
        case 1: return Integer;
        case 2: return Number;
        case 3: return Integer != 0;
        case 4: return Date;
        case 5: return Native.Text(Text);
        case 6: return Entity;
        default: return null;
      }
    }
  }

  struct RawArray {
    public IntPtr First;
    public Size Count;

    public T[] Read<Raw, T>(Func<Raw, T> read) where Raw : struct => Native.Items(First, Count, read);
    public Dictionary<string, object> Named() => Read((RawNamed it) => it).ToDictionary(it => Native.Text(it.Name), it => it.Value.Read());
  }

  struct RawNamed { public IntPtr Name; public RawValue Value; }
  struct RawEntry { public RawValue Key, Value; }
  struct RawFiring { public IntPtr Event; public Entity On; public IntPtr Args; public Size Count; }
  struct RawPack { public IntPtr Path, Script; }
  struct RawUses { public RawArray Reads, Writes, AddsTo; public IntPtr When, Stage; }
  struct RawSettings { public ulong Seed; public IntPtr Language; public byte HasSeed, DropUnknown, Interpret; }
}
