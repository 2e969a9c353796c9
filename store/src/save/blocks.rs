//! The outside of a save: its header, its compressed blocks and its checksum.

use std::hash::Hasher;
use std::io::{self, Write};

use bytemuck::{Pod, bytes_of, bytes_of_mut, cast_slice, cast_slice_mut};
use smol_str::SmolStr;
use twox_hash::XxHash3_64;

use super::{Outcome, Unreadable, require};

/// The format that is written. Every earlier one must still be read.
pub const VERSION: u32 = 2;

const MAGIC: &[u8; 8] = b"FIEFSAVE";
const BLOCK_BYTES: usize = 256 << 10;
/// LZ4 cannot do better.
const BEST_RATIO: usize = 255;
const CUT_SHORT: &str = "it is cut short";

/// It has a check of its own, so that a damaged version is not taken for a newer one.
fn header(version: u32) -> Vec<u8> {
    let start = [&MAGIC[..], &version.to_le_bytes()].concat();
    [&start[..], &(XxHash3_64::oneshot(&start) as u32).to_le_bytes()].concat()
}

/// Keeps its first error until it is finished.
pub struct Writer<'a> {
    out: &'a mut dyn Write,
    outcome: io::Result<()>,
    checksum: XxHash3_64,
    block: Vec<u8>,
    packed: Vec<u8>,
}

impl<'a> Writer<'a> {
    pub fn new(out: &'a mut dyn Write) -> Writer<'a> {
        let (block, packed) = (Vec::with_capacity(BLOCK_BYTES), header(VERSION));
        let mut writer = Writer { out, outcome: Ok(()), checksum: XxHash3_64::new(), block, packed };
        writer.emit(writer.packed.len());
        writer.packed.resize(8 + lz4_flex::block::get_maximum_output_size(BLOCK_BYTES), 0);
        writer
    }

    fn emit(&mut self, length: usize) {
        self.checksum.write(&self.packed[..length]);
        if self.outcome.is_ok() {
            self.outcome = self.out.write_all(&self.packed[..length]);
        }
    }

    fn end_block(&mut self) {
        let packed = lz4_flex::block::compress_into(&self.block, &mut self.packed[8..])
            .expect("there is room for the worst case");
        self.packed[..8].copy_from_slice(bytes_of(&[self.block.len() as u32, packed as u32]));
        self.emit(8 + packed);
        self.block.clear();
    }

    pub fn all<T: Pod>(&mut self, items: &[T]) {
        let mut bytes: &[u8] = cast_slice(items);
        while !bytes.is_empty() {
            let (now, later) = bytes.split_at(bytes.len().min(BLOCK_BYTES - self.block.len()));
            self.block.extend_from_slice(now);
            if self.block.len() == BLOCK_BYTES {
                self.end_block();
            }
            bytes = later;
        }
    }

    pub fn one<T: Pod>(&mut self, item: T) {
        self.all(&[item]);
    }

    pub fn count(&mut self, count: usize) {
        self.one(count as u32);
    }

    pub fn counted<T: Pod>(&mut self, items: &[T]) {
        self.count(items.len());
        self.all(items);
    }

    pub fn text(&mut self, text: &str) {
        self.counted(text.as_bytes());
    }

    pub fn list<T>(&mut self, items: &[T], mut write: impl FnMut(&mut Self, &T)) {
        self.count(items.len());
        items.iter().for_each(|item| write(self, item));
    }

    pub fn finish(mut self) -> io::Result<()> {
        if !self.block.is_empty() {
            self.end_block();
        }
        self.packed[..8].fill(0);
        self.emit(8);
        self.outcome?;
        self.out.write_all(&self.checksum.finish().to_le_bytes())
    }
}

pub struct Reader<'a> {
    pub version: u32,
    /// The blocks that are not yet unpacked.
    rest: &'a [u8],
    block: Vec<u8>,
    taken: usize,
    /// The bytes still to be read, once unpacked.
    left: usize,
}

/// A block's length when unpacked, its bytes, and what follows it.
fn split_block(bytes: &[u8]) -> Outcome<(usize, &[u8], &[u8])> {
    let (lengths, rest) = bytes.split_first_chunk::<8>().ok_or(Unreadable::Damaged(CUT_SHORT))?;
    let [length, packed] = bytemuck::pod_read_unaligned::<[u32; 2]>(lengths).map(|length| length as usize);
    require(length <= BLOCK_BYTES.min(packed.saturating_mul(BEST_RATIO)), "a block has a wrong length")?;
    let (block, rest) = rest.split_at_checked(packed).ok_or(Unreadable::Damaged(CUT_SHORT))?;
    Ok((length, block, rest))
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8]) -> Outcome<Reader<'a>> {
        if bytes.is_empty() || !bytes.iter().zip(MAGIC).all(|(byte, magic)| byte == magic) {
            return Err(Unreadable::NotASave);
        }
        let (start, blocks) = bytes.split_first_chunk::<16>().ok_or(Unreadable::Damaged(CUT_SHORT))?;
        let version: u32 = bytemuck::pod_read_unaligned(&start[8..12]);
        require(header(version) == start && version > 0, "its header does not match its check")?;
        if version > VERSION {
            return Err(Unreadable::Newer(version));
        }
        let (mut rest, mut left) = (blocks, 0);
        loop {
            let (length, _, after) = split_block(rest)?;
            (rest, left) = (after, left + length);
            if length == 0 {
                break;
            }
        }
        require(rest.len() >= 8, CUT_SHORT)?;
        let checksum = XxHash3_64::oneshot(&bytes[..bytes.len() - rest.len()]).to_le_bytes();
        require(rest == checksum, "its checksum does not match")?;
        Ok(Reader { version, rest: blocks, block: vec![], taken: 0, left })
    }

    /// Fails unless this many bytes are still to come.
    pub fn expect(&self, bytes: u64) -> Outcome {
        require(bytes <= self.left as u64, "it holds less than it says")
    }

    pub fn fill<T: Pod>(&mut self, items: &mut [T]) -> Outcome {
        let mut out: &mut [u8] = cast_slice_mut(items);
        self.expect(out.len() as u64)?;
        self.left -= out.len();
        while !out.is_empty() {
            if self.taken == self.block.len() {
                let (length, packed, rest) = split_block(self.rest)?;
                self.block.resize(length, 0);
                let unpacked = lz4_flex::block::decompress_into(packed, &mut self.block);
                require(unpacked.is_ok_and(|unpacked| unpacked == length), "a block cannot be unpacked")?;
                (self.rest, self.taken) = (rest, 0);
            }
            let (now, later) = out.split_at_mut(out.len().min(self.block.len() - self.taken));
            now.copy_from_slice(&self.block[self.taken..][..now.len()]);
            (self.taken, out) = (self.taken + now.len(), later);
        }
        Ok(())
    }

    pub fn one<T: Pod>(&mut self) -> Outcome<T> {
        let mut item = T::zeroed();
        self.fill(bytes_of_mut(&mut item)).map(|()| item)
    }

    pub fn many<T: Pod>(&mut self, count: u32) -> Outcome<Vec<T>> {
        self.expect(u64::from(count) * size_of::<T>() as u64)?;
        let mut items = vec![T::zeroed(); count as usize];
        self.fill(&mut items).map(|()| items)
    }

    pub fn counted<T: Pod>(&mut self) -> Outcome<Vec<T>> {
        let count = self.one()?;
        self.many(count)
    }

    /// The empty text stands for none.
    pub fn optional_text(&mut self) -> Outcome<Option<SmolStr>> {
        Ok(Some(self.text()?).filter(|text| !text.is_empty()))
    }

    pub fn text(&mut self) -> Outcome<SmolStr> {
        str::from_utf8(&self.counted()?)
            .map(SmolStr::new)
            .map_err(|_| Unreadable::Damaged("a text is not UTF-8"))
    }

    /// The list grows as its items are read, so a forged count takes no memory.
    pub fn list<T>(&mut self, mut read: impl FnMut(&mut Self) -> Outcome<T>) -> Outcome<Vec<T>> {
        (0..self.one::<u32>()?).map(|_| read(self)).collect()
    }

    pub fn finish(&self) -> Outcome {
        require(self.left == 0, "it holds more than it says")
    }
}
