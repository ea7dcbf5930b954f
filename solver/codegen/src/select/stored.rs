//! Records of the built-in tables, each decoded when it is first read, so that starting up reads next to nothing.
//!
//! The tables are postcard records end to end, and then the offset of each root in four bytes. A record names another by
//! its offset, and equal records are written once.

use std::borrow::{Borrow, Cow};
use std::cell::RefCell;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub static BUILT_IN: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/tables"));

/// From the end of the tables.
pub enum Root {
    Variants,
    Permutes,
}

/// A shared value, which is either at hand or a record of the built-in tables.
#[derive(Debug)]
pub struct Stored<T> {
    offset: u32,
    value: OnceLock<Arc<T>>,
}

impl<T> From<T> for Stored<T> {
    fn from(value: T) -> Stored<T> {
        Stored { offset: 0, value: Arc::new(value).into() }
    }
}

impl<T> Clone for Stored<T> {
    fn clone(&self) -> Stored<T> {
        Stored { offset: self.offset, value: self.value.clone() }
    }
}

impl<T> Stored<T> {
    pub(crate) fn root(root: Root) -> Stored<T> {
        let offset =
            BUILT_IN[..BUILT_IN.len() - 4 * root as usize].last_chunk().expect("the tables end in their roots");
        let offset = u32::from_le_bytes(*offset);
        Stored { offset, value: OnceLock::new() }
    }
}

impl<T: DeserializeOwned> Deref for Stored<T> {
    type Target = T;

    fn deref(&self) -> &T {
        let decode = || postcard::from_bytes(&BUILT_IN[self.offset as usize..]);
        self.value.get_or_init(|| Arc::new(decode().expect("the tables are current; if not, run `lanelaw derive`")))
    }
}

impl<'de, T> Deserialize<'de> for Stored<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Stored<T>, D::Error> {
        Ok(Stored { offset: u32::deserialize(deserializer)?, value: OnceLock::new() })
    }
}

/// A string of bytes, which is read in place.
pub struct Bytes(Cow<'static, [u8]>);

impl From<Vec<u8>> for Bytes {
    fn from(bytes: Vec<u8>) -> Bytes {
        Bytes(bytes.into())
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(self)
    }
}

/// Only the built-in tables are ever decoded, so the bytes lie among them.
impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Bytes, D::Error> {
        let bytes = <&[u8]>::deserialize(deserializer)?;
        Ok(Bytes(BUILT_IN[bytes.as_ptr().addr() - BUILT_IN.as_ptr().addr()..][..bytes.len()].into()))
    }
}

#[derive(Default)]
struct Written {
    bytes: Vec<u8>,
    offsets: FxHashMap<Vec<u8>, u32>,
    /// The offsets of the values that are shared, by their addresses.
    shared: FxHashMap<usize, u32>,
}

thread_local! {
    static WRITTEN: RefCell<Written> = RefCell::default();
}

fn write(value: &impl Serialize) -> u32 {
    let record = postcard::to_allocvec(value).expect("tables hold only what has a record");
    WRITTEN.with_borrow_mut(|Written { bytes, offsets, .. }| {
        *offsets.entry(record).or_insert_with_key(|record| {
            bytes.extend(record);
            (bytes.len() - record.len()) as u32
        })
    })
}

impl<T: Serialize + DeserializeOwned> Serialize for Stored<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let address = std::ptr::from_ref::<T>(self).addr();
        let offset =
            WRITTEN.with_borrow(|written| written.shared.get(&address).copied()).unwrap_or_else(|| write(&**self));
        WRITTEN.with_borrow_mut(|written| written.shared.insert(address, offset));
        offset.serialize(serializer)
    }
}

/// The tables that have these roots.
pub fn encode(permutes: &impl Serialize, variants: &impl Serialize) -> Vec<u8> {
    let roots = [write(permutes), write(variants)].map(u32::to_le_bytes).concat();
    [WRITTEN.take().bytes, roots].concat()
}

/// A map whose values are decoded one by one.
#[derive(Serialize, Deserialize)]
#[serde(bound = "K: Serialize + DeserializeOwned, V: Serialize + DeserializeOwned")]
pub struct Shelf<K, V>(Vec<(K, Stored<V>)>);

impl<K, V> Default for Shelf<K, V> {
    fn default() -> Shelf<K, V> {
        Shelf(Vec::new())
    }
}

impl<K: Ord, V> FromIterator<(K, V)> for Shelf<K, V> {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Shelf<K, V> {
        let mut entries = Vec::from_iter(entries.into_iter().map(|(key, value)| (key, value.into())));
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        Shelf(entries)
    }
}

impl<K: Ord, V: DeserializeOwned> Shelf<K, V> {
    pub fn get<Q: Ord + ?Sized>(&self, key: &Q) -> Option<&V>
    where
        K: Borrow<Q>,
    {
        self.0.binary_search_by(|entry| entry.0.borrow().cmp(key)).ok().map(|index| &*self.0[index].1)
    }

    pub fn keys(&self) -> impl Iterator<Item = &K> {
        self.0.iter().map(|entry| &entry.0)
    }
}
