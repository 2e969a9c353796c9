//! A pipeline's feeds and sinks give what plain loops and a tile's sums do.

use fief_stdlib::Vectors;
use fief_stdlib::dice::fold;
use fief_stdlib::fused::{self, Code, Feed, FusedStep, LaneBuffer, Pipeline, STRIDE, Sink, Summand, Tile};
use fief_stdlib::runs::Runs;
use fief_stdlib::tile::{Mask, TILE};
use fief_store::{Cells, Word};

const LANES: usize = 3 * TILE;
/// Neither end is that of a hand.
const LIVE: std::ops::Range<usize> = 37..LANES - 91;

/// Where runs of up to `longest` lanes end, some of them empty.
fn ends(longest: u64) -> Vec<u32> {
    let (mut ends, mut end) = (vec![], LIVE.start);
    while end < LIVE.end {
        end = LIVE.end.min(end + (fold(longest, ends.len() as u64) % (longest + 1)) as usize);
        ends.push(end as u32);
    }
    ends
}

fn runs(ends: &[u32]) -> impl Iterator<Item = std::ops::Range<usize>> {
    let ends = ends.iter().map(|&end| end as usize);
    [LIVE.start].into_iter().chain(ends.clone()).zip(ends).map(|(start, end)| start..end)
}

fn run_pipeline<'a>(
    vectors: Vectors,
    steps: &[FusedStep],
    places: &[LaneBuffer<'a>],
    present: Option<&[u64]>,
    (feeds, sinks): (&mut [Feed<'a>], &mut [Sink<'a>]),
) {
    let pipeline = Pipeline { lanes: LIVE, present, entries: &[0], given: &[], feeds, sinks };
    let tile = Tile {
        len: LIVE.end,
        places,
        flags: &mut [Mask::NONE],
        stored: &mut [0; LANES / 64],
        pipeline: Some(pipeline),
    };
    fused::run(vectors, steps, tile, &mut |_, lane, kind| panic!("{kind:?} in lane {lane}"));
}

fn each_case() -> impl Iterator<Item = (Vectors, Vec<u32>)> {
    Vectors::all()
        .into_iter()
        .flat_map(|vectors| [3, 12, 150, TILE as u64].map(|longest| (vectors, ends(longest))))
}

#[test]
fn a_feed_gives_each_lane_its_runs_value_or_its_cell() {
    let cells: Vec<i16> = (0..LANES as u64 + 5).map(|lane| fold(0, lane) as i16).collect();
    for (vectors, ends) in each_case() {
        let values: Vec<Word> = (0..ends.len() as u64).map(|run| fold(1, run)).collect();
        let [mut a, mut b, mut spread, mut widened] =
            [2 * STRIDE, 2 * STRIDE, LANES, LANES].map(|len| vec![0; len]);
        let places = [
            LaneBuffer::temporary(&mut a),
            LaneBuffer::temporary(&mut b),
            LaneBuffer::write(&mut spread),
            LaneBuffer::write(&mut widened),
        ];
        let steps = [0, 1]
            .map(|from| FusedStep { to: from + 2, ..FusedStep::new(Code::Copy, [from, FusedStep::NONE]) });
        let mut feeds = [Feed::runs(0, &ends, &values), Feed::narrow(1, Cells::I16(&cells), 5)];
        run_pipeline(vectors, &steps, &places, None, (&mut feeds, &mut []));
        for (lanes, value) in runs(&ends).zip(values) {
            assert!(
                lanes.clone().all(|lane| (spread[lane], widened[lane]) == (value, cells[lane + 5] as Word)),
                "{lanes:?}"
            );
        }
    }
}

#[test]
fn a_sink_sums_as_a_tile_does_and_sets_aside_what_may_not_fit() {
    let bits: Vec<u64> =
        (0..LANES as u64 / 64).map(|word| if word % 8 < 4 { !0 } else { fold(2, word) }).collect();
    let mut ints: Vec<Word> = (0..LANES as u64).map(|lane| (fold(3, lane) as i64 >> 13) as Word).collect();
    let mut nums: Vec<Word> = ints.iter().map(|&int| (int as i64 as f64 * 0.1).to_bits()).collect();
    (ints[1100], nums[1100]) = (i64::MAX as Word, f64::INFINITY.to_bits());
    for ((vectors, ends), present) in
        each_case().flat_map(|case| [(case.clone(), None), (case, Some(&bits[..]))])
    {
        let is_live = |lane: usize| present.is_none_or(|bits| bits[lane / 64] >> (lane % 64) & 1 != 0);
        let mut results = [(); 3].map(|()| (vec![0; ends.len()], vec![]));
        let summands = [Summand::Lanes, Summand::Ints(0), Summand::Nums(1)].into_iter().zip(&mut results);
        let mut sinks: Vec<_> = summands
            .map(|(summand, (sums, strays))| Sink::new((summand, 0), (LIVE.start, &ends), (sums, strays)))
            .collect();
        run_pipeline(
            vectors,
            &[],
            &[LaneBuffer::read(&ints), LaneBuffer::read(&nums)],
            present,
            (&mut [], &mut sinks),
        );

        let [(counts, _), (int_sums, stray_ints), (num_sums, stray_nums)] = results;
        let strays = TILE..TILE + STRIDE;
        assert!(stray_ints.into_iter().eq(strays.clone().map(|lane| (lane as u32, ints[lane]))));
        assert!(stray_nums.into_iter().eq(strays.clone().map(|lane| (lane as u32, nums[lane]))));
        for (run, lanes) in runs(&ends).enumerate() {
            let kept = |words: &[Word]| -> Vec<Word> {
                lanes
                    .clone()
                    .map(|lane| if is_live(lane) && !strays.contains(&lane) { words[lane] } else { 0 })
                    .collect()
            };
            let mut by_tile = [0];
            Runs { words: &kept(&nums), ends: &[lanes.len() as u16], taken: None, is_column: false }
                .sum_nums(Vectors::PLAIN, &mut by_tile);
            assert_eq!(num_sums[run], by_tile[0], "{lanes:?}");
            assert_eq!(int_sums[run] as i64, kept(&ints).iter().map(|&int| int as i64).sum());
            assert_eq!(counts[run] as usize, lanes.clone().filter(|&lane| is_live(lane)).count());
        }
    }
}
