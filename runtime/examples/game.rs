//! A small game over the `earth` pack. From the project's root:
//!
//! ```sh
//! cargo run --release -p fief --example game -- scripts/earth target/game
//! ```

use std::collections::BTreeSet;
use std::error::Error;
use std::fmt::Write;
use std::path::Path;
use std::sync::mpsc;
use std::{env, fs};

use fief::{Content, Host, Pack, Settings, Uses, World};

/// The game's own script. It calls the function and the effect below.
const SCRIPT: &str = r#"
extend table Location { warmth: num }

event hard_winter for Country every month {
  when controlled(self) and today.month == 1
  let coldest = best(l in locations: -sunshine(l.lat, today.month))
  when exists(coldest)
  title "A hard winter in {coldest.name}"
  asks self
  option firewood "Send firewood" {
    when gold >= 10 else "The treasury is empty"
    gold -= 10
    ring_bells("Firewood reaches {coldest.name}")
  }
  option endure "They are used to it" { coldest.unrest += 0.1 }
}
"#;

fn sunshine(latitude: f64, month: i64) -> f64 {
    let overhead = 23.0 - (month - 6).abs() as f64 * 7.7;
    1.0 - (latitude - overhead).abs() / 90.0
}

fn host(bells: mpsc::Sender<String>) -> Host {
    Host::new()
        .function("sunshine(lat: num, month: int) -> num", Uses::new(), |call| {
            let places = call.read::<f64>("lat")?.iter().zip(call.read::<i64>("month")?);
            for (result, (&latitude, &month)) in call.result::<f64>()?.iter_mut().zip(places) {
                *result = sunshine(latitude, month);
            }
            Ok(())
        })
        .system(
            "climate for Location",
            Uses::new().reads(["sunshine(lat, today.month)"]).writes(["warmth"]),
            |call| {
                let sun = call.read::<f64>("sunshine(lat, today.month)")?;
                call.write::<f64>("warmth")?
                    .iter_mut()
                    .zip(sun)
                    .for_each(|(warmth, sun)| *warmth += (sun - *warmth) / 20.0);
                Ok(())
            },
        )
        .effect("Country.ring_bells(news: text)", Uses::new().reads(["name"]), move |call| {
            if !call.is_preview() {
                let _ = bells.send(format!(
                    "Bells ring in {}: {}",
                    call.texts("name")?[0],
                    call.texts("news")?[0]
                ));
            }
            Ok(())
        })
}

/// A dot for each town, from blue for the coldest to red for the warmest.
fn map(world: &World) -> Result<String, Box<dyn Error>> {
    const COLOURS: [&str; 8] =
        ["#4575b4", "#74add1", "#abd9e9", "#e0f3f8", "#fee090", "#fdae61", "#f46d43", "#d73027"];
    let column = |name| world.column::<f64>(world.field::<f64>(name)?);
    let (longitudes, latitudes, warmth) =
        (column("Location.lon")?, column("Location.lat")?, column("Location.warmth")?);
    let mut dots = COLOURS.map(|_| BTreeSet::new());
    for ((longitude, latitude), warmth) in longitudes.iter().zip(latitudes).zip(warmth) {
        let dot = (((longitude + 180.0) * 2.5) as u32, ((80.0 - latitude) * 2.5) as u32);
        dots[((warmth * 8.0) as usize).min(7)].insert(dot);
    }
    let mut svg = String::from(r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 900 350">"##);
    svg +=
        r##"<rect width="900" height="350" fill="#101820"/><g stroke-width="1.6" stroke-linecap="round">"##;
    for (colour, dots) in COLOURS.iter().zip(dots) {
        write!(svg, "\n<path stroke=\"{colour}\" d=\"")?;
        dots.iter().try_for_each(|(x, y)| write!(svg, "M{x} {y}h0"))?;
        svg += "\"/>";
    }
    Ok(svg + "</g></svg>\n")
}

/// Plays Sweden for 400 days, and writes a map and a save. Gives what the player saw.
pub fn play(earth: &Path, out: &Path) -> Result<Vec<String>, Box<dyn Error>> {
    let (bells, heard) = mpsc::channel();
    let content = Content::load_with(&[Pack::open(earth)?, Pack::from_script("game", SCRIPT)], &host(bells))?;
    let mut world = World::new(&content, &Settings::default())?;
    world.control(world.entity(world.table("Country")?, "sweden")?, true)?;
    let mut seen = vec![];
    for _ in 0..400 {
        world.step();
        world.take_output();
        // This player takes the first option that is open.
        for choice in world.choices() {
            if let Some(option) = choice.options.iter().find(|option| option.closed.is_none()) {
                seen.push(format!("{} {}: {}", world.today(), choice.title, option.label));
                world.answer(&choice, &option.name)?;
            }
        }
        seen.extend(heard.try_iter().chain(world.take_faults().iter().map(ToString::to_string)));
    }
    fs::create_dir_all(out)?;
    fs::write(out.join("earth.svg"), map(&world)?)?;
    world.save(out.join("game.save"))?;
    Ok(seen)
}

fn main() -> Result<(), Box<dyn Error>> {
    let [_, earth, out] = &env::args().collect::<Vec<_>>()[..] else {
        return Err("give the folder of the `earth` pack, and one to write to".into());
    };
    play(earth.as_ref(), out.as_ref())?.iter().for_each(|line| println!("{line}"));
    Ok(())
}
