//! Many worlds that differ only in their seeds, and what became of each event in them.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use fief::{Date, EventRecord, Fault, Settings, World};
use serde_json::{Map, Value, json};

use crate::console::counted;
use crate::failure::Outcome;
use crate::origin::Origin;
use crate::progress::Progress;
use crate::table::{self, Heading};
use crate::threads::in_order;

pub struct Plan<'a> {
    pub worlds: u32,
    pub days: u64,
    pub evals: &'a [String],
    pub settings: Settings,
}

/// It holds only counts, so the surveys of different seeds add up to the survey of them all.
pub struct Survey {
    first_seed: u64,
    start: Date,
    days: u64,
    worlds: u64,
    /// In event order.
    events: Vec<EventTotal>,
    /// By place and message.
    faults: BTreeMap<(String, String), FaultTotal>,
    /// What the evaluated code printed, by seed.
    printed: Vec<(u64, Vec<String>)>,
}

struct EventTotal {
    /// Its counts are those of all the worlds.
    record: EventRecord,
    /// The worlds in which it ran.
    worlds: u64,
}

struct FaultTotal {
    count: u64,
    worlds: u64,
    first_seed: u64,
}

/// What is kept of one world.
struct Played {
    seed: u64,
    events: Vec<EventRecord>,
    faults: Vec<Fault>,
    printed: Vec<String>,
}

impl Survey {
    /// Plays worlds from the seed of `first` upward. It fails as the lowest seed that fails does.
    pub fn take(origin: &Origin, first: World, plan: &Plan) -> Outcome<Survey> {
        let (first_seed, start) = (first.seed(), first.today());
        drop(first);
        let (events, faults, printed) = Default::default();
        let mut survey = Survey { first_seed, start, days: plan.days, worlds: 0, events, faults, printed };
        let (progress, failure) = (Progress::of_days(u64::from(plan.worlds) * plan.days), OnceLock::new());
        in_order(
            plan.worlds.into(),
            |world| failure.get().is_none().then(|| play(origin, first_seed + world, plan, &progress)),
            |played| match played {
                Some(Ok(played)) => survey.add(played),
                Some(Err(mistakes)) => _ = failure.set(mistakes),
                None => {}
            },
        );
        failure.into_inner().map_or(Ok(survey), Err)
    }

    fn add(&mut self, played: Played) {
        self.worlds += 1;
        for (index, record) in played.events.into_iter().enumerate() {
            match self.events.get_mut(index) {
                Some(total) => total.add(record),
                None => self.events.push(EventTotal { worlds: u64::from(record.runs > 0), record }),
            }
        }
        let mut counts: BTreeMap<_, u64> = BTreeMap::new();
        for fault in played.faults {
            let count = counts.entry((fault.place, fault.message)).or_default();
            *count = count.saturating_add(fault.count);
        }
        for (fault, count) in counts {
            let none = FaultTotal { count: 0, worlds: 0, first_seed: played.seed };
            let total = self.faults.entry(fault).or_insert(none);
            (total.count, total.worlds) = (total.count.saturating_add(count), total.worlds + 1);
        }
        if !played.printed.is_empty() {
            self.printed.push((played.seed, played.printed));
        }
    }

    pub fn faults(&self) -> impl ExactSizeIterator<Item = String> {
        self.faults.iter().map(|((place, message), total)| {
            let (times, worlds) = (counted(total.count, "time"), counted(total.worlds, "world"));
            format!(
                "{place}: fault: {message} (met {times} in {worlds}, first with seed {})",
                total.first_seed
            )
        })
    }

    pub fn as_table(&self) -> String {
        use Heading::{Number, Words};
        let worlds = self.worlds as f64;
        let row = |what: String, count: u64, in_worlds: String, share: String| {
            [what, count.to_string(), format!("{:.2}", count as f64 / worlds), in_worlds, share]
        };
        let mut rows = vec![];
        for EventTotal { record, worlds: ran_in } in &self.events {
            let name = format!("{}{}", record.name, if record.disabled { " (disabled)" } else { "" });
            rows.push(row(name, record.runs, table::share(*ran_in as f64, worlds), String::new()));
            let taken: u64 = record.options.iter().map(|(_, count)| count).sum();
            for (option, count) in &record.options {
                let share = table::share(*count as f64, taken as f64);
                rows.push(row(format!("  option {option}"), *count, String::new(), share));
            }
            for (reason, count) in &record.drops {
                rows.push(row(format!("  dropped: {reason}"), *count, String::new(), String::new()));
            }
        }
        let mut parts = vec![format!(
            "{}, with seeds {} to {}, each for {} from {}",
            counted(self.worlds, "world"),
            self.first_seed,
            self.first_seed + (self.worlds - 1),
            counted(self.days, "day"),
            self.start
        )];
        let headings =
            [Words("event"), Number("times"), Number("a world"), Number("worlds"), Number("share")];
        parts.push(if rows.is_empty() { "there are no events".into() } else { table::draw(headings, rows) });
        for (seed, lines) in &self.printed {
            parts.extend(lines.iter().map(|line| format!("seed {seed}: {line}")));
        }
        parts.join("\n")
    }

    pub fn as_json(&self) -> Value {
        let counts = |counts: &[(String, u64)]| -> Map<String, Value> {
            counts.iter().map(|(name, count)| (name.clone(), json!(count))).collect()
        };
        let events = self.events.iter().map(|EventTotal { record, worlds }| {
            let (options, drops) = (counts(&record.options), counts(&record.drops));
            let totals = json!({ "runs": record.runs, "worlds": worlds, "options": options, "drops": drops });
            (record.name.clone(), totals)
        });
        let faults = self.faults.iter().map(|((place, message), total)| {
            (format!("{place}: {message}"), json!({ "count": total.count, "worlds": total.worlds }))
        });
        let printed = self.printed.iter().map(|(seed, lines)| (seed.to_string(), json!(lines)));
        json!({
            "first_seed": self.first_seed,
            "start": self.start.to_string(),
            "days": self.days,
            "worlds": self.worlds,
            "events": events.collect::<Map<_, _>>(),
            "faults": faults.collect::<Map<_, _>>(),
            "eval": printed.collect::<Map<_, _>>(),
        })
    }
}

impl EventTotal {
    fn add(&mut self, record: EventRecord) {
        self.worlds += u64::from(record.runs > 0);
        self.record.runs += record.runs;
        add_counts(&mut self.record.options, record.options);
        add_counts(&mut self.record.drops, record.drops);
    }
}

fn add_counts(totals: &mut Vec<(String, u64)>, counts: Vec<(String, u64)>) {
    for (name, count) in counts {
        match totals.iter_mut().find(|(known, _)| *known == name) {
            Some((_, total)) => *total += count,
            None => totals.push((name, count)),
        }
    }
}

fn play(origin: &Origin, seed: u64, plan: &Plan, progress: &Progress) -> Outcome<Played> {
    let mut settings = plan.settings.clone();
    settings.seed = Some(seed);
    if !plan.evals.is_empty() {
        settings.limits.fired_bytes = usize::MAX;
    }
    let mut world = origin.world(&settings)?;
    for _ in 0..plan.days {
        world.step();
        world.take_output();
        progress.add_day();
    }
    let mut events = world.events();
    // Two clauses can be written alike, and so give one reason.
    for event in &mut events {
        let drops = std::mem::take(&mut event.drops);
        add_counts(&mut event.drops, drops);
    }
    plan.evals.iter().try_for_each(|code| world.eval(code))?;
    let printed = world.take_output().into_iter().filter(|line| line.date.is_none()).map(|line| line.text);
    Ok(Played { seed, events, printed: printed.collect(), faults: world.faults().cloned().collect() })
}
