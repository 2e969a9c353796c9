//! The tables of a generated program. Their names are fixed, while their sizes and kinds vary.

use super::Noise;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Table {
    Realm,
    Town,
    Pop,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Type {
    Int,
    Num,
    Flag,
    Date,
    Kind,
    Text,
    One(Table),
    Maybe(Table),
}

use Table::*;
use Type::*;

pub const TABLES: [Table; 3] = [Realm, Town, Pop];
pub const PLAIN_TYPES: [Type; 10] = [Int, Int, Int, Num, Num, Num, Flag, Date, Kind, Text];

impl Type {
    pub fn spelling(self) -> String {
        match self {
            One(table) => format!("{table:?}"),
            Maybe(table) => format!("{table:?}?"),
            Kind => "Kind".into(),
            plain => format!("{plain:?}").to_lowercase(),
        }
    }
}

/// A column or a single-valued variable.
#[derive(Clone, Copy)]
pub struct Field {
    pub table: Table,
    pub name: &'static str,
    pub ty: Type,
}

const fn field(table: Table, name: &'static str, ty: Type) -> Field {
    Field { table, name, ty }
}

pub const FIELDS: &[Field] = &[
    field(Realm, "name", Text),
    field(Realm, "gold", Num),
    field(Realm, "rank", Int),
    field(Realm, "purse", Num),
    field(Realm, "tally", Int),
    field(Realm, "liege", Maybe(Realm)),
    field(Realm, "heir", Maybe(Pop)),
    field(Town, "owner", Maybe(Realm)),
    field(Town, "food", Num),
    field(Town, "size", Int),
    field(Town, "mood", Num),
    field(Town, "kind", Kind),
    field(Town, "walled", Flag),
    field(Town, "founded", Date),
    field(Town, "purse", Num),
    field(Town, "tally", Int),
    field(Town, "cursed", Flag),
    field(Pop, "town", One(Town)),
    field(Pop, "lord", Maybe(Realm)),
    field(Pop, "wealth", Num),
    field(Pop, "hope", Num),
    field(Pop, "people", Int),
    field(Pop, "age", Int),
    field(Pop, "purse", Num),
    field(Pop, "debt", Int),
];

impl Field {
    /// These hold only small multiples of a quarter, so that messages add up exactly.
    pub fn is_exact(&self) -> bool {
        ["purse", "tally", "debt"].contains(&self.name)
    }

    pub fn is_variable(&self) -> bool {
        ["heir", "cursed", "debt"].contains(&self.name)
    }
}

pub const KEYED_REALMS: &str = "key,gold,liege\nr0,5,r1\nr1,,r1\nr2,7,\n";

pub struct Schema {
    rows: [usize; 3],
    pub has_dynamic_pops: bool,
    pub has_fixed_roads: bool,
    pub has_keys: bool,
}

impl Schema {
    pub fn new(noise: &mut Noise) -> Schema {
        let pops = noise.pick(&[1, 40, 300, 700, 1100, 1300, 1300, 2100, 9000]);
        let rows = [3 + noise.below(10), noise.pick(&[2, 9, 9, 30, 70, 600]), pops + noise.below(64)];
        Schema {
            rows,
            has_dynamic_pops: noise.one_in(2),
            has_fixed_roads: noise.one_in(2),
            has_keys: noise.one_in(2),
        }
    }

    /// At the start.
    pub fn rows(&self, table: Table) -> usize {
        self.rows[table as usize]
    }

    pub fn is_dynamic(&self, table: Table) -> bool {
        table == Realm || table == Pop && self.has_dynamic_pops
    }

    pub fn declarations(&self, noise: &mut Noise) -> String {
        let [realms, towns, pops] = self.rows;
        let dynamic = if self.has_dynamic_pops { "dynamic" } else { "" };
        let fixed = if self.has_fixed_roads { "fixed" } else { "" };
        let grouped = noise.pick(&["", "grouped by town", "grouped by town"]);
        let town_of_pop = noise
            .pick(&[format!("seat * {towns} div {pops} mod {towns}"), format!("seat * seat mod {towns}")]);
        let [liege, lord] = [(); 2].map(|()| noise.pick(&["clear", "keep"]));
        let lord = if self.has_dynamic_pops && noise.one_in(3) { "cascade" } else { lord };
        let [people, hope, purse] =
            [["in 0..5000", "in -9..1_000_000_000_000"], ["in 0..1", "in -3.."], ["in -50..80", "in 0.."]]
                .map(|[narrow, wide]| noise.pick(&["", "", narrow, wide]));
        let keyed = if self.has_keys { "keyed " } else { "" };
        // These pass the zero date within days.
        let short_months = "# pack.toml: months = [2, 3, 1]\n# pack.toml: start = '0000-02-02'\n";
        let calendar = noise.pick(&["", "", "# pack.toml: start = '0000-12-29'\n", short_months]);
        format!(
            "{calendar}clause picture: int
enum Kind {{ farm, port, mine, fort }}
table Realm {keyed}dynamic archived rows {realms} {{
name: text = \"realm\"
gold: num = random(-20, 100)
rank: int in -5..100 = seat
purse: num {purse}
tally: int
liege: Realm? {liege} as vassals
}}
table Town rows {towns} {{
owner: Realm? clear as towns = if seat mod 7 == 6 then nobody else Realm[seat mod {realms}]
food: num = normal(10, 8)
size: int = roll(-3, 40)
mood: num in 0..1 = random()
kind: Kind = if seat mod 3 == 0 then Kind.port else Kind.mine
walled: flag = chance(30%)
founded: date = today - seat days
purse: num
tally: int {people}
}}
table Pop {dynamic} rows {pops} {grouped} {{
town: Town as pops = Town[{town_of_pop}]
lord: Realm? {lord} as subjects = Realm[seat * 5 mod {realms}] ?? nobody
wealth: num = (seat * 31 mod 100) * 0.1
hope: num {hope} = random()
people: int {people} = seat * 79 mod 991
age: int in 0..200 = roll(0, 90)
purse: num
}}
relation Road {fixed} between Town as roads
relation Pact from Realm as allies to Realm as patrons {{ tribute: num = 2 }}
template orphan for Realm {{ gold: random(), rank: 3 }}
var Realm.heir: Pop?
var Town.cursed: flag
var Pop.debt: int
var Realm.rivals: list<Realm>
var Realm.opinion: map<Realm, int>
var Town.stock: map<Kind, int>
var era: int = 1
"
        )
    }

    pub fn roads(&self, noise: &mut Noise) -> String {
        let towns = self.rows(Town);
        // Some towns have many roads, and some have none.
        let ends = |noise: &mut Noise| {
            format!("{},{}\n", noise.below(towns) / noise.pick(&[1, 1, 1, 20]), noise.below(towns))
        };
        "from,to\n".to_string() + &(0..(towns * 3 / 2).min(200)).map(|_| ends(noise)).collect::<String>()
    }
}
