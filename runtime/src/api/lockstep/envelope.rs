//! The bytes of a command or a replay: its mark, its format's version, its body in postcard, and a hash of those.

use serde::Serialize;
use serde::de::DeserializeOwned;
use twox_hash::XxHash3_64;

use crate::types::{Error, ErrorKind};

const VERSION: u8 = 1;

pub struct Envelope {
    pub mark: &'static [u8],
    /// What messages call it.
    pub noun: &'static str,
}

impl Envelope {
    pub fn seal(&self, body: &impl Serialize) -> Vec<u8> {
        let mut bytes =
            postcard::to_extend(body, [self.mark, &[VERSION]].concat()).expect("it holds only plain data");
        bytes.extend(XxHash3_64::oneshot(&bytes).to_le_bytes());
        bytes
    }

    pub fn open<T: DeserializeOwned>(&self, bytes: &[u8]) -> Result<T, Error> {
        let refuse =
            |cause: &str| Error::new(ErrorKind::Damaged, format!("cannot read the {}: {cause}", self.noun));
        if !bytes.starts_with(self.mark) && !self.mark.starts_with(bytes) {
            return Err(refuse(&format!("it is not a Fief {}", self.noun)));
        }
        let sealed =
            bytes.split_last_chunk().filter(|&(rest, hash)| XxHash3_64::oneshot(rest).to_le_bytes() == *hash);
        match sealed.and_then(|(rest, _)| rest.get(self.mark.len()..)) {
            Some([VERSION, body @ ..]) => postcard::from_bytes(body).map_err(|_| refuse("it is damaged")),
            Some([version, ..]) => {
                Err(refuse(&format!("it has the format {version}, which needs a later release")))
            }
            _ => Err(refuse("it is cut short or damaged")),
        }
    }
}
