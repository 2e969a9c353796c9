//! The events and options that no test reaches.

use std::fmt;

use fief::EventRecord;

/// Each event that is not disabled, with its counts in all the tests so far.
#[derive(Default)]
pub struct Coverage {
    events: Vec<EventRecord>,
}

impl Coverage {
    pub fn add(&mut self, events: Vec<EventRecord>) {
        for (index, event) in events.into_iter().filter(|event| !event.disabled).enumerate() {
            let Some(total) = self.events.get_mut(index) else {
                self.events.push(event);
                continue;
            };
            total.runs += event.runs;
            total.options.iter_mut().zip(event.options).for_each(|((_, total), (_, taken))| *total += taken);
        }
    }
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for EventRecord { name, place, runs, options, .. } in &self.events {
            if *runs == 0 {
                writeln!(f, "{place}: event {name} never ran")?;
            }
            for (option, _) in options.iter().filter(|(_, taken)| *taken == 0) {
                writeln!(f, "{place}: option {name}.{option} was never taken")?;
            }
        }
        let options = || self.events.iter().flat_map(|event| &event.options);
        write!(
            f,
            "reached {} of {} events and {} of {} options",
            self.events.iter().filter(|event| event.runs > 0).count(),
            self.events.len(),
            options().filter(|(_, taken)| *taken > 0).count(),
            options().count()
        )
    }
}
