// What a world tells its host. Each is a copy of the struct in fief.h, which describes its fields.
// A value is a long, a double, a bool, a Date, a string or an Entity, and null where there is none.
using System;
using System.Collections.Generic;

#pragma warning disable 649 // The library fills each `Raw`.
namespace Fief {
  public enum Status {
    Ok, BadArgument, Busy, UnknownName, WrongType, Stale, OtherWorld, Refused, Undeclared, Script, File, Damaged,
    OtherContent, Diverged, Panic,
  }

  public enum Cell { F64, I64, U8, I8, U16, I16, U32, I32 }
  public enum ExplanationKind { Event, Condition, Factor, Value, Member, OtherMembers }
  public enum PreviewKind { Event, Refused, Story, Option, Outcome, Changes, Spawn, Removal, Fire, Told, Log, Other }

  public sealed class FiefException : Exception {
    public readonly Status Status;
    internal FiefException(Status status, string message) : base(message) { Status = status; }
  }

  /// <summary>The default is nobody, or where an owner is asked for, the world.</summary>
  public struct Entity {
    public ulong Id;
    public uint Table;
  }

  /// <summary>With the month 0 it is no date.</summary>
  public struct Date {
    public short Year;
    public byte Month, Day;
    public override string ToString() => $"{Year:0000}-{Month:00}-{Day:00}";
  }

  public sealed class Line {
    public string Text;
    public Date Date;

    internal struct Raw {
      public IntPtr Text; public Date Date;
    }

    internal static Line Of(Raw raw) => new Line {
      Text = Native.Text(raw.Text), Date = raw.Date,
    };
  }

  public sealed class Fault {
    public string Place;
    public string Message;
    public ulong Count;
    public Date Date;

    internal struct Raw {
      public IntPtr Place; public IntPtr Message; public ulong Count; public Date Date;
    }

    internal static Fault Of(Raw raw) => new Fault {
      Place = Native.Text(raw.Place), Message = Native.Text(raw.Message), Count = raw.Count, Date = raw.Date,
    };
  }

  /// <summary>A value or a condition, with all that it was worked out from.</summary>
  public sealed class Explanation {
    public ExplanationKind Kind;
    public string Label;
    public object Value;
    public object Member;
    public string Reason;
    public Explanation[] Parts;

    internal struct Raw {
      public ExplanationKind Kind; public IntPtr Label; public RawValue Value; public RawValue Member;
      public IntPtr Reason; public RawArray Parts;
    }

    internal static Explanation Of(Raw raw) => new Explanation {
      Kind = raw.Kind, Label = Native.Text(raw.Label), Value = raw.Value.Read(), Member = raw.Member.Read(),
      Reason = Native.Text(raw.Reason), Parts = raw.Parts.Read<Explanation.Raw, Explanation>(Explanation.Of),
    };
  }

  public sealed class Option {
    public string Name;
    public string Label;
    public string Closed;
    public Dictionary<string, object> Clauses;
    public Explanation[] Conditions;

    internal struct Raw {
      public IntPtr Name; public IntPtr Label; public IntPtr Closed; public RawArray Clauses;
      public RawArray Conditions;
    }

    internal static Option Of(Raw raw) => new Option {
      Name = Native.Text(raw.Name), Label = Native.Text(raw.Label), Closed = Native.Text(raw.Closed),
      Clauses = raw.Clauses.Named(),
      Conditions = raw.Conditions.Read<Explanation.Raw, Explanation>(Explanation.Of),
    };
  }

  public sealed class Choice {
    public ulong Id;
    public string Event;
    public string Title;
    public string Text;
    public Entity Subject;
    public Entity Asked;
    public Date Timeout;
    public Dictionary<string, object> Clauses;
    public Option[] Options;

    internal struct Raw {
      public ulong Id; public IntPtr Event; public IntPtr Title; public IntPtr Text; public Entity Subject;
      public Entity Asked; public Date Timeout; public RawArray Clauses; public RawArray Options;
    }

    internal static Choice Of(Raw raw) => new Choice {
      Id = raw.Id, Event = Native.Text(raw.Event), Title = Native.Text(raw.Title), Text = Native.Text(raw.Text),
      Subject = raw.Subject, Asked = raw.Asked, Timeout = raw.Timeout, Clauses = raw.Clauses.Named(),
      Options = raw.Options.Read<Option.Raw, Option>(Option.Of),
    };
  }

  public sealed class Decision {
    public string Name;
    public string Title;
    public string Text;
    public string Closed;
    public Date Cooldown;
    public int TargetCount;
    public Dictionary<string, object> Clauses;
    public Explanation[] Conditions;

    internal struct Raw {
      public IntPtr Name; public IntPtr Title; public IntPtr Text; public IntPtr Closed; public Date Cooldown;
      public IntPtr TargetCount; public RawArray Clauses; public RawArray Conditions;
    }

    internal static Decision Of(Raw raw) => new Decision {
      Name = Native.Text(raw.Name), Title = Native.Text(raw.Title), Text = Native.Text(raw.Text),
      Closed = Native.Text(raw.Closed), Cooldown = raw.Cooldown, TargetCount = (int)raw.TargetCount,
      Clauses = raw.Clauses.Named(),
      Conditions = raw.Conditions.Read<Explanation.Raw, Explanation>(Explanation.Of),
    };
  }

  public sealed class Candidate {
    public Dictionary<string, object> Targets;
    public string Closed;

    internal struct Raw {
      public RawArray Targets; public IntPtr Closed;
    }

    internal static Candidate Of(Raw raw) => new Candidate {
      Targets = raw.Targets.Named(), Closed = Native.Text(raw.Closed),
    };
  }

  public sealed class Change {
    public Entity Entity;
    public string Field;
    public object Key;
    public object Before;
    public object After;
    public double Amount;
    public Date Until;

    internal struct Raw {
      public Entity Entity; public IntPtr Field; public RawValue Key; public RawValue Before;
      public RawValue After; public double Amount; public Date Until;
    }

    internal static Change Of(Raw raw) => new Change {
      Entity = raw.Entity, Field = Native.Text(raw.Field), Key = raw.Key.Read(), Before = raw.Before.Read(),
      After = raw.After.Read(), Amount = raw.Amount, Until = raw.Until,
    };
  }

  public sealed class Changes {
    public Entity[] Spawned;
    public Entity[] Removed;
    public Change[] Written;

    internal struct Raw {
      public RawArray Spawned; public RawArray Removed; public RawArray Written;
    }

    internal static Changes Of(Raw raw) => new Changes {
      Spawned = raw.Spawned.Read((Entity it) => it), Removed = raw.Removed.Read((Entity it) => it),
      Written = raw.Written.Read<Change.Raw, Change>(Change.Of),
    };
  }

  /// <summary>A line of what `preview` prints, with its meaning and the lines below it.</summary>
  public sealed class Preview {
    public PreviewKind Kind;
    public Date Date;
    public string Text;
    public string Name;
    public string Words;
    public string Closed;
    public double Odds;
    public Entity Entity;
    public Change[] Changes;
    public Dictionary<string, object> Cells;
    public Preview[] Parts;

    internal struct Raw {
      public PreviewKind Kind; public Date Date; public IntPtr Text; public IntPtr Name; public IntPtr Words;
      public IntPtr Closed; public double Odds; public Entity Entity; public RawArray Changes;
      public RawArray Cells; public RawArray Parts;
    }

    internal static Preview Of(Raw raw) => new Preview {
      Kind = raw.Kind, Date = raw.Date, Text = Native.Text(raw.Text), Name = Native.Text(raw.Name),
      Words = Native.Text(raw.Words), Closed = Native.Text(raw.Closed), Odds = raw.Odds, Entity = raw.Entity,
      Changes = raw.Changes.Read<Change.Raw, Change>(Change.Of), Cells = raw.Cells.Named(),
      Parts = raw.Parts.Read<Preview.Raw, Preview>(Preview.Of),
    };
  }
}
