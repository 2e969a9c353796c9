//! Worlds made from scripts in memory, for tests and the benchmark alike.

use fief::{Content, Pack, Settings, World};

/// Each script as a pack of its own.
pub fn packs_of(scripts: &[&str]) -> Vec<Pack> {
    let pack = |(number, script): (usize, &&str)| {
        Pack::from_files(&format!("pack{number}"), [("main.fief".to_string(), script.as_bytes().to_vec())])
    };
    scripts.iter().enumerate().map(pack).collect()
}

pub fn world_of(scripts: &[&str]) -> World {
    World::new(&Content::load(&packs_of(scripts)).unwrap(), &Settings::default()).unwrap()
}

/// What some code prints, without what was logged before.
pub fn printed(world: &mut World, code: &str) -> String {
    world.take_output();
    world.eval(code).unwrap();
    world.take_output().iter().map(ToString::to_string).collect::<Vec<_>>().join("\n")
}

pub fn on_threads<R: Send>(threads: usize, work: impl FnOnce() -> R + Send) -> R {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
    // A worker of another pool would take up other jobs while it waited, each deeper in its stack.
    std::thread::scope(|scope| scope.spawn(|| pool.install(work)).join())
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
