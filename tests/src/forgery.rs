//! Saves whose checksums hold, whatever is in them.

use twox_hash::XxHash3_64;

/// A file of one block, with checks that hold.
pub fn forged(version: u32, body: &[u8]) -> Vec<u8> {
    let mut file = [&b"FIEFSAVE"[..], &version.to_le_bytes()].concat();
    file.extend((XxHash3_64::oneshot(&file) as u32).to_le_bytes());
    let block = lz4_flex::compress(body);
    file.extend([body.len(), block.len()].into_iter().flat_map(|length| (length as u32).to_le_bytes()));
    file.extend(block.into_iter().chain([0; 8]));
    file.extend(XxHash3_64::oneshot(&file).to_le_bytes());
    file
}

/// Of a save that has one block.
pub fn body_of(save: &[u8]) -> Vec<u8> {
    let length = u32::from_le_bytes(save[16..20].try_into().unwrap());
    lz4_flex::decompress(&save[24..save.len() - 16], length as usize).unwrap()
}
