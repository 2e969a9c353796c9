//! A game that is saved, and goes on under packs that change.

use fief::{Content, Pack, Save, SaveError, SaveErrorKind, Settings, World};
use fief_store::Opened;
use fief_tests::workloads::printed;
use indexmap::IndexMap;

use super::bytes_of;

pub struct Campaign {
    /// By pack, in the order of loading, and then by path.
    packs: IndexMap<String, IndexMap<String, String>>,
    pub world: World,
    has_records: bool,
}

/// Each file's path starts with its pack's name. All packs depend on the first.
pub fn content_of<'a>(files: impl IntoIterator<Item = (&'a str, &'a str)>) -> Content {
    let mut packs: IndexMap<&str, Vec<(String, Vec<u8>)>> = IndexMap::new();
    for (path, text) in files {
        let (pack, path) = path.split_once('/').unwrap();
        let manifest =
            packs.first().map(|(base, _)| ("pack.toml".into(), format!("depends = [\"../{base}\"]").into()));
        let files = packs.entry(pack).or_insert_with(|| manifest.into_iter().collect());
        files.retain(|file| file.0 != path);
        files.push((path.into(), text.into()));
    }
    let packs: Vec<Pack> = packs.into_iter().map(|(name, files)| Pack::from_files(name, files)).collect();
    Content::load(&packs).unwrap_or_else(|mistakes| panic!("{mistakes}"))
}

pub fn settings(drop_unknown: bool) -> Settings {
    let mut settings = Settings::default();
    settings.drop_unknown = drop_unknown;
    settings
}

/// As a save of format 1 is, once it has been read.
pub fn without_records(bytes: &[u8]) -> Vec<u8> {
    let (saved, mut bare) = (Opened::new(bytes).unwrap().read(None).unwrap(), vec![]);
    saved.store.save(&saved.moment, None, &mut bare).unwrap();
    bare
}

impl Campaign {
    pub fn start(files: &[(&str, &str)]) -> Campaign {
        let world = World::new(&content_of(files.iter().copied()), &Settings::default()).unwrap();
        let mut campaign = Campaign { packs: IndexMap::new(), world, has_records: true };
        campaign.write(files);
        campaign
    }

    pub fn write(&mut self, files: &[(&str, &str)]) -> &mut Campaign {
        for (path, text) in files {
            let pack = path.split_once('/').unwrap().0;
            self.packs.entry(pack.into()).or_default().insert(path.to_string(), text.to_string());
        }
        self
    }

    pub fn take_out(&mut self, pack: &str) -> &mut Campaign {
        self.packs.shift_remove(pack).unwrap();
        self
    }

    pub fn play(&mut self, code: &str) -> &mut Campaign {
        self.world.eval(code).unwrap_or_else(|mistakes| panic!("{mistakes}"));
        self
    }

    /// The next load is of a save without records.
    pub fn forget_records(&mut self) -> &mut Campaign {
        self.has_records = false;
        self
    }

    /// Opens the save without its packs, and goes on with that world.
    pub fn open_alone(&mut self) -> &mut Campaign {
        self.world =
            World::load_alone(&Save::from_bytes(bytes_of(&self.world)).unwrap(), &settings(false)).unwrap();
        self
    }

    /// `with_content` must give what a save does, and the result must come back whole from a save of its own.
    fn try_load(&self, drop_unknown: bool) -> Result<World, SaveError> {
        let content = content_of(self.packs.values().flatten().map(|(path, text)| (&**path, &**text)));
        let (bytes, settings) = (bytes_of(&self.world), settings(drop_unknown));
        let bytes = if self.has_records { bytes } else { without_records(&bytes) };
        let mut world = World::load(&content, &Save::from_bytes(bytes)?, &settings)?;
        let mut others = vec![
            super::load(&content, &bytes_of(&world)).unwrap(),
            world.with_content(&content, &settings).unwrap(),
        ];
        assert!(
            others
                .iter()
                .all(|again| again.load_report().followed_cells() == 0 && again.dropped().is_empty())
        );
        others.extend(self.has_records.then(|| self.world.with_content(&content, &settings).unwrap()));
        others.iter_mut().for_each(|other| assert_eq!(other.fingerprint(), world.fingerprint()));
        Ok(world)
    }

    #[track_caller]
    pub fn load(&mut self) -> &mut Campaign {
        (self.world, self.has_records) = (self.try_load(false).unwrap(), true);
        self
    }

    /// The load must be refused with these words, and then go through without what was listed.
    #[track_caller]
    pub fn load_with_loss(&mut self, phrases: &[&str]) -> &mut Campaign {
        let error = self.try_load(false).err().expect("it is refused");
        assert_eq!(error.kind(), SaveErrorKind::Unknown, "{error}");
        phrases
            .iter()
            .for_each(|phrase| assert!(error.to_string().contains(phrase), "`{phrase}` is not in: {error}"));
        (self.world, self.has_records) = (self.try_load(true).unwrap(), true);
        assert!(self.world.dropped().iter().all(|loss| error.to_string().contains(loss)));
        self
    }

    /// The lines that the code prints, parted by spaces.
    #[track_caller]
    pub fn shows(&mut self, code: &str, expected: &str) -> &mut Campaign {
        assert_eq!(printed(&mut self.world, code).replace('\n', " "), expected, "`{code}`");
        self
    }

    #[track_caller]
    pub fn followed(&mut self, cells: usize) -> &mut Campaign {
        assert_eq!(self.world.load_report().followed_cells(), cells);
        self
    }

    #[track_caller]
    pub fn reports(&mut self, changes: &[&str]) -> &mut Campaign {
        assert_eq!(
            Vec::from_iter(self.world.load_report().pack_changes().iter().map(ToString::to_string)),
            changes
        );
        self
    }
}
