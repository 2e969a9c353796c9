//! Generated worlds, under round after round of random edits to their packs. Every value and link stays its own
//! entity's, or the load is refused.

use std::collections::{BTreeMap, BTreeSet};

use fief::{Content, Save, SaveErrorKind, World};
use fief_stdlib::dice::fold;
use fief_tests::workloads::printed;
use rayon::prelude::*;

use super::bytes_of;
use super::campaign::{content_of, settings};

/// What makes a thing itself, whatever it is called and wherever it stands. A row's `name` cell holds it.
type Identity = usize;

struct Dice(u64);

impl Dice {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = fold(self.0, 1);
        self.0 as usize % bound
    }

    fn insert<T>(&mut self, items: &mut Vec<T>, item: T) {
        items.insert(self.below(items.len() + 1), item);
    }

    fn shuffle<T>(&mut self, items: &mut [T]) {
        (1..items.len()).for_each(|last| items.swap(last, self.below(last + 1)));
    }

    fn pick<'a, T>(&mut self, items: &'a mut [T]) -> Option<&'a mut T> {
        items.get_mut(self.below(items.len().max(1)))
    }
}

/// A name that can be changed once in each round.
#[derive(Clone)]
struct Name {
    identity: Identity,
    text: String,
    was: Option<String>,
    is_just_renamed: bool,
}

impl Name {
    fn rename(&mut self) {
        if !std::mem::replace(&mut self.is_just_renamed, true) {
            self.was = Some(self.text.clone());
            self.text.push('x');
        }
    }

    fn was(&self) -> String {
        self.was.as_ref().map_or(String::new(), |was| format!(" was {was}"))
    }
}

struct Row {
    key: Name,
    price: usize,
}

struct Table {
    name: Name,
    is_keyed: bool,
    is_dynamic: bool,
    columns: Vec<Name>,
}

struct Pack {
    identity: Identity,
    /// By table.
    rows: Vec<Vec<Row>>,
}

struct Packs {
    dice: Dice,
    identities: Identity,
    members: Vec<Name>,
    tables: Vec<Table>,
    /// The base, and then the mods. Each mod declares a variable `stock` for the first table.
    packs: Vec<Pack>,
}

/// What play has done to a row.
#[derive(Clone, Default)]
struct Played {
    is_removed: bool,
    /// By the identity of a column, or of the mod whose `stock` it is.
    numbers: BTreeMap<Identity, usize>,
    member: Option<Identity>,
    /// A row of the next table.
    friend: Option<Identity>,
}

impl Packs {
    fn new(seed: u64) -> Packs {
        let mut packs = Packs {
            dice: Dice(fold(0, seed)),
            identities: 0,
            members: vec![],
            tables: vec![],
            packs: vec![],
        };
        packs.members = vec![packs.name("m"), packs.name("m")];
        for (is_keyed, is_dynamic) in [(false, false), (true, false), (false, true), (true, true)] {
            let table = Table {
                name: packs.name("T"),
                is_keyed,
                is_dynamic,
                columns: vec![packs.name("c"), packs.name("c")],
            };
            packs.dice.insert(&mut packs.tables, table);
        }
        packs.packs = vec![packs.pack(), packs.pack()];
        packs
    }

    fn name(&mut self, letter: &str) -> Name {
        self.identities += 1;
        // Nothing has been saved under a new name, so it is not renamed before the next round.
        Name {
            identity: self.identities,
            text: format!("{letter}{}", self.identities),
            was: None,
            is_just_renamed: true,
        }
    }

    fn row(&mut self) -> Row {
        Row { key: self.name("k"), price: self.dice.below(3) }
    }

    fn pack(&mut self) -> Pack {
        let rows = (0..self.tables.len())
            .map(|_| (0..1 + self.dice.below(4)).map(|_| self.row()).collect())
            .collect();
        Pack { identity: self.name("").identity, rows }
    }

    fn rows(&self, table: usize) -> impl Iterator<Item = &Row> {
        self.packs.iter().flat_map(move |pack| &pack.rows[table])
    }

    /// Gives whether every edit was one that a save must take without loss.
    fn edit(&mut self) -> bool {
        let rows =
            self.packs.iter_mut().flat_map(|pack| pack.rows.iter_mut().flatten().map(|row| &mut row.key));
        let tables =
            self.tables.iter_mut().flat_map(|table| table.columns.iter_mut().chain([&mut table.name]));
        rows.chain(tables).chain(&mut self.members).for_each(|name| name.is_just_renamed = false);
        // A row that takes the place of a removed one is an edit of it, so a round either inserts or removes.
        let removes = self.dice.below(3) == 0;
        let (mut loses, mut edits_cells, mut moves_rows) = (false, false, false);
        for _ in 0..1 + self.dice.below(6) {
            let (table, pack) = (self.dice.below(self.tables.len()), self.dice.below(self.packs.len()));
            let (row, column, member, new_mod) = (self.row(), self.name("c"), self.name("m"), self.pack());
            let (dice, rows, declared) =
                (&mut self.dice, &mut self.packs[pack].rows[table], &mut self.tables[table]);
            let edit = dice.below(16);
            match edit {
                0..3 if removes && rows.len() > 1 => _ = rows.remove(dice.below(rows.len())),
                0..3 if removes => {}
                0..3 => dice.insert(rows, row),
                3 | 4 => dice.shuffle(rows),
                5 => dice.pick(rows).unwrap().price += 1,
                6 => dice.pick(rows).unwrap().key.rename(),
                7 => dice.insert(&mut declared.columns, column),
                8 => dice.shuffle(&mut declared.columns),
                9 => dice.pick(&mut declared.columns).unwrap().rename(),
                10 => declared.name.rename(),
                11 => dice.insert(&mut self.members, member),
                12 => dice.shuffle(&mut self.members),
                13 => dice.pick(&mut self.members).unwrap().rename(),
                14 if removes && pack > 0 => _ = self.packs.remove(pack),
                14 if !removes => self.packs.insert(1 + dice.below(self.packs.len()), new_mod),
                _ => dice.shuffle(&mut self.packs[1..]),
            }
            loses |= removes && matches!(edit, 0..3 | 14);
            moves_rows |= edit < 5;
            edits_cells |= edit == 5;
        }
        !(loses || (moves_rows && edits_cells))
    }

    fn content(&self) -> Content {
        let members: Vec<String> =
            self.members.iter().map(|member| member.text.clone() + &member.was()).collect();
        let mut script = format!("enum Faith {{ {} }}\n", members.join(", "));
        for (position, table) in self.tables.iter().enumerate() {
            let (name, next) = (&table.name.text, &self.tables[(position + 1) % self.tables.len()]);
            let traits = [(table.is_keyed, " keyed"), (table.is_dynamic, " dynamic")]
                .map(|(has, word)| if has { word } else { "" });
            let columns: String = table
                .columns
                .iter()
                .map(|column| format!("{}: int{}, ", column.text, column.was()))
                .collect();
            let (friend, policy) = (&next.name.text, if next.is_dynamic { " clear" } else { "" });
            script += &format!(
                "table {name}{}{} {{ {columns}name: text, price: int, faith: Faith, friend: {friend}?{policy} }}
                rule convert_{position} for {name} every year {{ faith = faith }}\n",
                table.name.was(),
                traits.concat()
            );
        }
        let mut files = vec![];
        for (position, pack) in self.packs.iter().enumerate() {
            let stock = format!("var {}.stock: int", self.tables[0].name.text);
            files.push((
                format!("p{}/a.fief", pack.identity),
                if position == 0 { script.clone() } else { stock },
            ));
            for (table, rows) in self.tables.iter().zip(&pack.rows) {
                let line = |Row { key, price }: &Row| match table.is_keyed {
                    true => format!(
                        "{},{},n{},{price}\n",
                        key.text,
                        key.was.as_deref().unwrap_or(""),
                        key.identity
                    ),
                    false => format!("n{},{price}\n", key.identity),
                };
                let header = if table.is_keyed { "key,was,name,price\n" } else { "name,price\n" };
                let text = header.to_string() + &rows.iter().map(line).collect::<String>();
                files.push((format!("p{}/data/{}.csv", pack.identity, table.name.text), text));
            }
        }
        content_of(files.iter().map(|(path, text)| (&**path, &**text)))
    }

    /// The identity of each number that a row of the table has, and what a script calls it.
    fn numbers(&self, table: usize) -> Vec<(Identity, String)> {
        let columns = self.tables[table].columns.iter().map(|column| (column.identity, column.text.clone()));
        let mods = self.packs[1..].iter().filter(|_| table == 0);
        columns.chain(mods.map(|pack| (pack.identity, format!("p{}::stock", pack.identity)))).collect()
    }

    /// Gives every row new values and a link, and removes some.
    fn play(&mut self, world: &mut World, played: &mut BTreeMap<Identity, Played>) {
        let mut code = String::new();
        let row_of =
            |table: &Table, row| format!("first(r in {} where r.name == \"n{row}\")", table.name.text);
        let live = |packs: &Packs, table: usize, played: &BTreeMap<Identity, Played>| -> Vec<Identity> {
            let rows = packs.rows(table).map(|row| row.key.identity);
            rows.filter(|row| played.get(row).is_none_or(|row| !row.is_removed)).collect()
        };
        for table in (0..self.tables.len()).filter(|&table| self.tables[table].is_dynamic) {
            let mut rows = live(self, table, played);
            if let Some(&mut row) = self.dice.pick(&mut rows) {
                played.entry(row).or_default().is_removed = true;
                code += &format!("remove {}\n", row_of(&self.tables[table], row));
            }
            code += &format!(
                "if {} == 0 {{ spawn {} {{ name: \"spawned\" }} }}\n",
                self.dice.below(2),
                self.tables[table].name.text
            );
        }
        for table in 0..self.tables.len() {
            let next = (table + 1) % self.tables.len();
            let mut friends = live(self, next, played);
            for row in live(self, table, played) {
                let friend = self.dice.pick(&mut friends).copied();
                let member = self.dice.pick(&mut self.members).unwrap().clone();
                let mut state = Played { member: Some(member.identity), friend, ..Played::default() };
                code += &format!(
                    "for r in {} where r.name == \"n{row}\" {{ r.faith = Faith.{}",
                    self.tables[table].name.text, member.text
                );
                code += &format!(
                    "; r.friend = {}",
                    friend.map_or("nobody".into(), |friend| row_of(&self.tables[next], friend))
                );
                for (number, name) in self.numbers(table) {
                    let value = 1 + self.dice.below(1_000_000);
                    state.numbers.insert(number, value);
                    code += &format!("; r.{name} = {value}");
                }
                code += " }\n";
                played.insert(row, state);
            }
        }
        world.eval(&code).unwrap_or_else(|mistakes| panic!("{mistakes}"));
    }

    /// Where a loss was listed, a row may have started anew, but it never has anything of another's.
    fn check(&self, world: &mut World, played: &mut BTreeMap<Identity, Played>, may_lose: bool, case: &str) {
        let in_data: BTreeSet<Identity> =
            (0..self.tables.len()).flat_map(|table| self.rows(table)).map(|row| row.key.identity).collect();
        for (position, table) in self.tables.iter().enumerate() {
            let numbers = self.numbers(position);
            let cells: String = numbers.iter().map(|(_, name)| format!(" {{r.{name}}}")).collect();
            let key = if table.is_keyed { "{r.key}" } else { "" };
            let code = format!(
                "for r in {} {{ let friend = r.friend.name ?? \"\"; show \"{{r.name}} {key} {{r.price}} {{r.faith}} {{friend}}{cells}\" }}",
                table.name.text
            );
            let lines = printed(world, &code);
            for row in self.rows(position) {
                let name = format!("n{} ", row.key.identity);
                let found: Vec<&str> = lines.lines().filter(|line| line.starts_with(&name)).collect();
                let line = |state: &Played, friend: Option<Identity>| {
                    let member = self.members.iter().find(|member| Some(member.identity) == state.member);
                    let cells = numbers
                        .iter()
                        .map(|(number, _)| format!(" {}", state.numbers.get(number).unwrap_or(&0)));
                    format!(
                        "{name}{} {} {} {}{}",
                        if table.is_keyed { &row.key.text } else { "" },
                        row.price,
                        member.unwrap_or(&self.members[0]).text,
                        friend.map_or(String::new(), |friend| format!("n{friend}")),
                        cells.collect::<String>()
                    )
                };
                let state = played.entry(row.key.identity).or_default();
                if may_lose && found == [line(&Played::default(), None)] {
                    *state = Played::default();
                } else if state.is_removed {
                    assert_eq!(found, [""; 0], "{case}");
                } else if !(may_lose && found == [line(state, None)]) {
                    assert_eq!(found, [line(state, state.friend)], "{case}:\n{lines}");
                }
            }
            let is_in_data = |line: &&str| in_data.iter().any(|row| line.starts_with(&format!("n{row} ")));
            let strays = lines.lines().filter(|line| !is_in_data(line) && !line.starts_with("spawned"));
            assert!(strays.count() == 0 || (table.is_dynamic && !table.is_keyed), "{case}:\n{lines}");
        }
    }
}

#[test]
fn every_value_and_link_is_its_own_entitys_or_the_load_is_refused() {
    let rounds = (0..120).into_par_iter().map(|seed| {
        let (mut packs, mut played, mut refused) = (Packs::new(seed), BTreeMap::new(), 0);
        let mut world = World::new(&packs.content(), &settings(false)).unwrap();
        for round in 0..4 {
            packs.play(&mut world, &mut played);
            if packs.dice.below(4) == 0 {
                world = World::load_alone(&Save::from_bytes(bytes_of(&world)).unwrap(), &settings(false))
                    .unwrap();
            }
            let (save, is_harmless) = (Save::from_bytes(bytes_of(&world)).unwrap(), packs.edit());
            let content = packs.content();
            let outcome = World::load(&content, &save, &settings(false));
            if let Err(error) = &outcome {
                assert!(
                    !is_harmless && error.kind() == SaveErrorKind::Unknown,
                    "seed {seed}, round {round}: {error}"
                );
                refused += 1;
            }
            let may_lose = outcome.is_err();
            world = outcome.or_else(|_| World::load(&content, &save, &settings(true))).unwrap();
            packs.check(&mut world, &mut played, may_lose, &format!("seed {seed}, round {round}"));
        }
        refused
    });
    let refused: usize = rounds.sum();
    assert!((20..160).contains(&refused), "{refused} of 480 loads were refused");
}
