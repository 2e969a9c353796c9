//! A save keeps its calendar.

use fief::{Content, Pack, Save, SaveErrorKind, Settings, World};
use fief_tests::workloads::printed;

use super::{bytes_of, load};

const SCRIPT: &str = "var feast: date in date(-9, 1, 1)..date(0, 3, 40)";

fn pack(name: &str, manifest: &str, script: &str) -> Pack {
    Pack::from_files(
        name,
        [("pack.toml", manifest), ("main.fief", script)].map(|(name, text)| (name.into(), text.into())),
    )
}

#[test]
fn it_opens_alone_and_is_refused_under_another() {
    let content = |months: &str| {
        Content::load(&[pack("old", &format!("months = {months}\nstart = '-0003-02-01'"), SCRIPT)]).unwrap()
    };
    let mut world = World::new(&content("[40, 40, 40]"), &Settings::default()).unwrap();
    world.eval("feast = today + 39 days for 2 months").unwrap();
    let bytes = bytes_of(&world);

    let mut alone =
        World::load_alone(&Save::from_bytes(bytes.clone()).unwrap(), &Settings::default()).unwrap();
    assert_eq!(printed(&mut alone, "\"{feast} {days_left(feast)}\""), "-0003-02-40 80");
    assert_eq!(load(&content("[40, 40, 40]"), &bytes_of(&alone)).unwrap().fingerprint(), world.fingerprint());

    let refusal = load(&content("[40, 41, 40]"), &bytes).err().unwrap();
    assert_eq!(refusal.kind(), SaveErrorKind::Unfit);
    assert!(
        refusal
            .to_string()
            .contains("played with `months = [40, 40, 40]`, and these packs have `months = [40, 41, 40]`")
    );
    assert_ne!(content("[40, 40, 40]").checksum(), content("[40, 41, 40]").checksum());
}

#[test]
fn a_mod_inherits_it_and_cannot_differ() {
    let with = |manifest| Content::load(&[pack("base", "months = [40, 40]", ""), pack("mod", manifest, "")]);
    assert!(with("start = '1000-02-40'").is_ok() && with("months = [40, 40]").is_ok());
    for (manifest, phrase) in [
        ("months = [40]", "different `months`"),
        ("start = 1000-03-01", "not a day"),
        ("months = [0]", "1 to 99"),
    ] {
        assert!(with(manifest).err().unwrap().to_string().contains(phrase), "{manifest}");
    }
}
