//! Holds generated code against the interpreter, in what the oracle leaves out: the last bits of sums, who met a
//! fault first, and where limits cut.

use fief::{Diagnostics, Pack, Settings, World, internals};
use fief_lang::optimisations::{Optimisations, Pass};
use fief_stdlib::Vectors;
use fief_stdlib::dice::fold;

use crate::agreement::{Account, Fact, difference, machines_account, seat_players};
use crate::workloads::on_threads;

/// An odd seed gives limits that scripts run into.
fn settings(seed: u64, interpret: bool) -> Settings {
    let (mut settings, roll) = (Settings::default(), |site, bits: u64| 1_u64 << (fold(site, seed) % bits));
    settings.interpret = interpret;
    match seed % 8 {
        1 | 7 => settings.limits.turns_for_entity = roll(0, 14),
        3 => settings.limits.turns_for_day = roll(1, 20),
        5 => settings.limits.messages = roll(2, 14),
        _ => {}
    }
    settings
}

/// The first fact on which they differ, within this many days.
pub fn compare(packs: &[Pack], days: usize, seed: u64) -> Result<Option<String>, Diagnostics> {
    let play = |optimisations, threads, compiles_from: Option<usize>| {
        let content = internals::load(packs, optimisations, Vectors::widest())?;
        on_threads(threads, || {
            let mut world = World::new(&content, &settings(seed, compiles_from.is_none()))?;
            seat_players(&mut world, internals::program(&content).schema());
            let (mut account, mut copy) = (Account::new(), world.clone());
            for day in 0..days {
                if compiles_from == Some(day) {
                    internals::compile_all(&mut world);
                }
                world.step();
                copy.clone_from(&world);
                let mut facts = machines_account(&mut world, internals::program(&content).schema());
                facts.extend(world.faults().map(|fault| Fact::Line(format!("{fault:?}"))));
                facts.push(Fact::Line(format!("fingerprint {:x}", world.fingerprint())));
                account.extend(facts);
            }
            let marked = world.fingerprint();
            assert_eq!(
                [&mut world, &mut copy].map(internals::full_fingerprint),
                [marked; 2],
                "a change is not marked"
            );
            Ok::<_, Diagnostics>((account, content))
        })
    };
    let (expected, content) = play(Optimisations::ALL, 1, None)?;
    let switch = fold(3, seed) as usize % days;
    for (optimisations, threads, day) in
        [(Optimisations::ALL, 2, switch), (Optimisations::ALL.without(Pass::VectorCode), 1, 0)]
    {
        let (actual, _) = play(optimisations, threads, Some(day))?;
        if let Some([expected, actual]) =
            difference(internals::program(&content).schema(), [&expected, &actual])
        {
            let limits = settings(seed, false).limits;
            return Ok(Some(format!(
                "from day {day}, with {optimisations:?} and {limits:?}\ninterpreted: {expected:?}\n   compiled: {actual:?}"
            )));
        }
    }
    Ok(None)
}
