//! What it costs to save, load and fingerprint the scale world.

use std::fs::{self, File};
use std::hint::black_box;
use std::io::Write;

use fief::{Save, Settings, World, internals};
use fief_store::Cells;
use fief_tests::workloads::{Size, Workload, on_threads};

use crate::Outcome;
use crate::tables::table;
use crate::timing::{time, turns};

/// Four columns of 2,000,000 rows.
const BYTES: usize = 56_000_000;

pub fn report(rounds: u16) -> Outcome {
    let folder = tempfile::tempdir()?;
    let (save, plain) = (folder.path().join("world.save"), folder.path().join("plain.lz4"));
    let content = Workload::named("day").content(Size::Usual);
    let rows = on_threads(1, || {
        let mut world = World::new(&content, &Settings::default()).unwrap();
        (0..30).for_each(|_| world.step());
        let bytes = columns_of_pops(&world);
        let write = || {
            let mut file = File::create(&plain).unwrap();
            file.write_all(&lz4_flex::compress_prepend_size(&bytes)).and_then(|()| file.sync_all()).unwrap();
        };
        let read =
            || drop(black_box(lz4_flex::decompress_size_prepended(&fs::read(&plain).unwrap()).unwrap()));
        let load = || {
            drop(black_box(World::load(&content, &Save::open(&save).unwrap(), &Settings::default()).unwrap()))
        };
        let saving = turns(rounds, || (time(1, || world.save(&save).unwrap()), time(1, write)));
        let loading = turns(rounds, || (time(1, load), time(1, read)));
        let hashing = turns(rounds, || {
            let full = time(1, || _ = black_box(internals::full_fingerprint(&mut world)));
            // A column has 489 chunks, so 20 of them are 1% of those of four columns.
            world.eval("for n in 0..19 { Pop[n * 100_000].people += 1 }").unwrap();
            (time(1, || _ = black_box(world.fingerprint())), full)
        });
        [
            ("save", "lz4 and a file write", saving),
            ("load", "a file read and lz4", loading),
            ("fingerprint, 1% changed", "one from nothing", hashing),
        ]
    });
    let mut table = table(["what", "beside", "Fief", "peer", "ratio"]);
    for (what, beside, figures) in rows {
        table.add_row([what.into(), beside.into()].into_iter().chain(figures));
    }
    println!("\nThe scale world on one thread, in milliseconds.\n{table}");
    Ok(())
}

fn columns_of_pops(world: &World) -> Vec<u8> {
    let store = internals::store(world);
    let pops = store.schema().tables.iter().find(|table| table.name == "Pop").unwrap();
    let bytes: Vec<u8> = pops
        .columns
        .iter()
        .flat_map(|&column| match store.cells(column) {
            Cells::Word(cells) => cells.iter().flat_map(|cell| cell.to_le_bytes()).collect(),
            Cells::U16(links) => links.iter().flat_map(|&link| u32::from(link).to_le_bytes()).collect(),
            _ => vec![],
        })
        .collect();
    assert_eq!(bytes.len(), BYTES);
    bytes
}
