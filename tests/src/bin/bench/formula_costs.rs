//! Formulas in WebAssembly, beside the same in a plain Rust loop.

use std::hint::black_box;

use fief::{Content, Pack, Settings, World};
use fief_tests::workloads::on_threads;

use crate::tables::Column::{Ratio, Time};
use crate::tables::Figures;
use crate::timing::{medians, time};

const TABLE: &str = "table Pop rows 2_000_000 {
    a: num = random(80, 120), b: num = random(40, 80), c: num = random(0.8, 1.2), d: num = random(20, 60), e: num = random(1, 2)
    out: num
}";
const HEAVY: &str = r#"extern fn clearing_price(a: num, b: num, c: num, d: num, e: num) -> num from "f.wasm"
rule work for Pop { out = clearing_price(a, b, c, d, e) }"#;
const LIGHT: &str = r#"extern fn light(a: num, b: num, c: num) -> num from "f.wat"
rule work for Pop { out = light(a, b, c) }"#;

/// `a * b + c`, for so many bytes of cells at a time. The buffers have room for a last half vector.
fn light(cell: &str, lanes: &str, step: usize) -> Vec<u8> {
    let load = |arg| format!("({cell}.load (i32.add (local.get ${arg}) (local.get $at)))");
    let [a, b, c] = ["a", "b", "c"].map(load);
    format!(
        r#"(module (memory (export "memory") 1)
          (func (export "fief_buffer") (param i32) (result i32) (i32.const 0))
          (func (export "light") (param $rows i32) (param $out i32) (param $a i32) (param $b i32) (param $c i32) (local $at i32)
            (loop $next
              ({cell}.store (i32.add (local.get $out) (local.get $at)) ({lanes}.add ({lanes}.mul {a} {b}) {c}))
              (local.set $at (i32.add (local.get $at) (i32.const {step})))
              (br_if $next (i32.lt_u (local.get $at) (i32.shl (local.get $rows) (i32.const 3)))))))"#
    )
    .into()
}

/// As in `scripts/market_days/market.c`.
fn clearing_price([food, farmers, farm_wage, townsfolk, craft_wage]: [f64; 5]) -> f64 {
    let demand = |people: f64, wage: f64, price: f64| people * 1.3 * wage / (wage + 0.3 * price);
    let (mut low, mut high) = (0.25, 5.0_f64);
    while high - low > 1e-6 {
        let tried = (low + high) / 2.0;
        let supply = food * (0.8 + 0.2 * tried.sqrt());
        if demand(farmers, farm_wage, tried) + demand(townsfolk, craft_wage, tried) > supply {
            low = tried;
        } else {
            high = tried;
        }
    }
    (low + high) / 2.0
}

fn race(
    rounds: u16,
    script: &str,
    module: (&str, Vec<u8>),
    days: usize,
    formula: impl Fn([f64; 5]) -> f64,
) -> crate::Outcome<[f64; 4]> {
    let files = [("f.fief".into(), format!("{TABLE}\n{script}").into()), (module.0.into(), module.1)];
    let mut world =
        World::new(&Content::load(&[Pack::from_files("formulas", files)])?, &Settings::default())?;
    let column = |world: &World, name| {
        world.column::<f64>(world.field::<f64>(&format!("Pop.{name}")).unwrap()).unwrap().to_vec()
    };
    let [a, b, c, d, e, mut out] = ["a", "b", "c", "d", "e", "out"].map(|name| column(&world, name));
    let mut play = |threads| on_threads(threads, || time(days, || world.step()));
    let [fief, rust, ratio] = medians(rounds, || {
        let plain = time(days, || {
            let rows = out.iter_mut().zip(&a).zip(&b).zip(&c).zip(&d).zip(&e);
            rows.for_each(|(((((out, &a), &b), &c), &d), &e)| *out = formula([a, b, c, d, e]));
            black_box(&mut out);
        });
        (play(1), plain)
    });
    let [.., speed_up] = medians(rounds, || (play(1), play(2)));
    assert!(column(&world, "out") == out && world.take_faults().is_empty());
    Ok([fief, rust, ratio, speed_up])
}

pub fn report(rounds: u16) -> crate::Outcome {
    eprintln!("timing formulas");
    let mut figures = Figures::new(
        "A formula in WebAssembly on 2,000,000 rows, on one thread.",
        [Time("Fief"), Time("Rust"), Ratio("÷ Rust"), Ratio("gain of two threads")],
    );
    let market = include_bytes!("../../../../scripts/market_days/market.wasm").into();
    figures.add("a market, by bisection", race(rounds, HEAVY, ("f.wasm", market), 1, clearing_price)?);
    for (name, module) in
        [("a * b + c", light("f64", "f64", 8)), ("the same in vectors", light("v128", "f64x2", 16))]
    {
        figures.add(name, race(rounds, LIGHT, ("f.wat", module), 15, |[a, b, c, ..]| a * b + c)?);
    }
    print!("{figures}");
    Ok(())
}
