//! Loading one language, beside checking the events that it translates.

use fief::{Content, Pack, Settings, World};

use crate::timing::{medians, timed};

const EVENTS: usize = 5000;

pub fn report(rounds: u16) {
    eprintln!("timing texts");
    let (mut script, mut german) =
        ("table Realm rows 9 { name: text, gold: int }\n".to_string(), String::new());
    for event in 0..EVENTS {
        script += &format!(
            "event e{event} for Realm every year {{\nwhen gold > {event}\ntitle \"News {event} of {{name}}\"\n"
        );
        german += &format!("e{event}-title = Neues {event} aus {{ $name }}\n");
        for number in ["", "-2", "-3", "-4", "-5"] {
            script += &format!("text \"There are {{gold}} coins{number}.\"\n");
            german += &format!(
                "e{event}-text{number} = {{ $gold ->\n  [one] Eine Münze\n *[other] {{ $gold }} Münzen\n }}\n"
            );
        }
        script += "asks self\n";
        for option in ["a", "b", "c", "d"] {
            script += &format!("option {option} \"Say {option}\" {{ gold += 1 }}\n");
            german += &format!("e{event}-option-{option} = Sag {option}\n");
        }
        script += "}\n";
    }
    let files = [("main.fief", script), ("text/de.ftl", german), ("text/fr.ftl", "never read {".into())];
    let pack = [Pack::from_files("events", files.map(|(path, text)| (path.into(), text.into())))];
    let [loading, checking, ratio] = medians(rounds, || {
        let (content, checking) = timed(|| Content::load(&pack).unwrap());
        let mut world = World::new(&content, &Settings::default()).unwrap();
        (timed(|| world.set_language("de").unwrap()).1, checking)
    });
    println!(
        "\nLoading 50,000 messages takes {loading:.0} ms, which is {ratio:.2} of the {checking:.0} ms to check their 5,000 events."
    );
}
