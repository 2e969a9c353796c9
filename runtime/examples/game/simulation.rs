//! The world on its own thread. It takes only commands, as it would from a network.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use fief::{Command, Content, Entity, Host, Pack, Save, Settings, Uses, World};

use crate::Outcome;

pub const LANGUAGES: [&str; 2] = ["en", "de"];

pub enum Order {
    Apply(Command),
    /// The time between days. `None` pauses.
    Pace(Option<Duration>),
}

pub enum News {
    /// The world has changed.
    Changed,
    /// It has paused itself, since a choice waits.
    Paused,
    /// In each of the languages.
    Line([String; 2]),
}

pub struct Simulation {
    world: Arc<Mutex<World>>,
    pub player: Entity,
    pub news: Receiver<News>,
    orders: Sender<Order>,
    thread: JoinHandle<std::io::Result<()>>,
}

fn said(text: String) -> News {
    News::Line([text.clone(), text])
}

fn host(news: Sender<News>) -> Host {
    Host::new()
        .function("sunshine(lat: num, month: int) -> num", Uses::new(), |call| {
            let places = call.read::<f64>("lat")?.iter().zip(call.read::<i64>("month")?);
            for (result, (latitude, month)) in call.result::<f64>()?.iter_mut().zip(places) {
                let overhead = 23.0 - (month - 6).abs() as f64 * 7.7;
                *result = 1.0 - (latitude - overhead).abs() / 90.0;
            }
            Ok(())
        })
        .effect("Country.ring_bells(news: text)", Uses::new(), move |call| {
            if !call.is_preview() {
                let _ = news.send(said(format!("Bells ring: {}", call.texts("news")?[0])));
            }
            Ok(())
        })
}

fn locked(world: &Mutex<World>) -> MutexGuard<'_, World> {
    world.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Simulation {
    pub fn start(country: &str, autosave: PathBuf) -> Outcome<Simulation> {
        let ((tell, news), (orders, heard)) = (mpsc::channel(), mpsc::channel());
        let pack = Pack::open(Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/game/pack"))?;
        let (content, settings) = (Content::load_with(&[pack], &host(tell.clone()))?, Settings::default());
        let mut world = match autosave.exists() {
            true => World::load(&content, &Save::open(&autosave)?, &settings)?,
            false => World::new(&content, &settings)?,
        };
        let key =
            world.blob("player").map_or(country.into(), |key| String::from_utf8_lossy(key).into_owned());
        let player = world.entity(world.table("Country")?, &key)?;
        world.set_blob("player", key.as_bytes())?;
        world.control(player, true)?;
        world.log_in(&LANGUAGES)?;
        let world = Arc::new(Mutex::new(world));
        let shared = world.clone();
        let thread = thread::spawn(move || run(&shared, &heard, &tell, &autosave));
        Ok(Simulation { world, player, news, orders, thread })
    }

    pub fn order(&self, order: Order) {
        let _ = self.orders.send(order);
    }

    /// It waits for the day that is being played.
    pub fn world(&self) -> MutexGuard<'_, World> {
        locked(&self.world)
    }

    /// Saves once more.
    pub fn end(self) -> Outcome {
        drop(self.orders);
        Ok(self.thread.join().map_err(|_| "the simulation has panicked")??)
    }
}

fn run(
    world: &Mutex<World>,
    orders: &Receiver<Order>,
    news: &Sender<News>,
    autosave: &Path,
) -> std::io::Result<()> {
    let (mut pace, mut last_day) = (None::<Duration>, Instant::now());
    let tell = |item| _ = news.send(item);
    loop {
        let order =
            orders.recv_timeout(pace.map_or(Duration::MAX, |pace| pace.saturating_sub(last_day.elapsed())));
        let mut world = locked(world);
        match order {
            Ok(Order::Pace(wanted)) => pace = wanted,
            Ok(Order::Apply(command)) => {
                world.apply(&command).unwrap_or_else(|refusal| tell(said(refusal.to_string())))
            }
            Err(RecvTimeoutError::Disconnected) => return world.save(autosave),
            Err(RecvTimeoutError::Timeout) => {
                last_day = Instant::now();
                world.step();
                if matches!(world.today().parts(), (_, 1, 1)) {
                    world.save(autosave).unwrap_or_else(|error| tell(said(format!("No autosave: {error}"))));
                }
                if !world.choices().is_empty() {
                    pace = None;
                    tell(News::Paused);
                }
            }
        }
        for line in world.take_output() {
            tell(News::Line(
                LANGUAGES.map(|language| format!("{} {}", world.today(), line.in_language(language))),
            ));
        }
        world.take_faults().iter().for_each(|fault| tell(said(fault.to_string())));
        tell(News::Changed);
    }
}
