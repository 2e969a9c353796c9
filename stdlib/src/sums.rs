//! Sums over a run of lanes. Call them inside [`Vectors::run`](crate::Vectors::run).

use fief_store::Word;

/// The exact sum of at most a tile of ints.
#[inline(always)]
pub fn of_ints(words: &[Word]) -> i128 {
    let (mut sum, mut large) = (0_u64, 0);
    for &word in words {
        sum = sum.wrapping_add(word);
        large |= word.wrapping_add(1 << 52);
    }
    if large >> 53 == 0 { i128::from(sum as i64) } else { words.iter().map(|&w| i128::from(w as i64)).sum() }
}

/// Eight interleaved sums, and then the rest one by one: an order that depends on the length alone.
#[inline(always)]
pub fn of_nums(words: &[Word]) -> f64 {
    let (eights, rest) = words.as_chunks::<8>();
    let mut total = 0.0;
    if !eights.is_empty() {
        let mut sums = [0.0; 8];
        for eight in eights {
            for lane in 0..8 {
                sums[lane] += f64::from_bits(eight[lane]);
            }
        }
        let fours: [f64; 4] = std::array::from_fn(|lane| sums[lane] + sums[lane + 4]);
        total = (fours[0] + fours[2]) + (fours[1] + fours[3]);
    }
    rest.iter().fold(total, |total, &word| total + f64::from_bits(word))
}
