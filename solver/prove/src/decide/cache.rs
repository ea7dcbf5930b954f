//! The queries that z3 has found unsatisfiable before.
//!
//! The cache is one file of SHA-256 keys, a line each, that is only ever appended to. A line that is torn or damaged
//! matches no query, so damage costs time and never changes an answer. Nor does a file that cannot be read or written.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use rustc_hash::FxHashSet;

use super::Query;

/// The version of the file's format.
const VERSION: u32 = 1;

#[derive(Default)]
pub(super) struct Cache {
    keys: FxHashSet<Vec<u8>>,
    file: Option<File>,
}

impl Cache {
    pub fn open(folder: Option<&Path>) -> Cache {
        let Some(folder) = folder else { return Cache::default() };
        let solver: String = z3::full_version().chars().filter(|c| c.is_ascii_digit() || *c == '.').collect();
        let path = folder.join(format!("unsat-v{VERSION}-z3-{solver}"));
        let keys = fs::read(&path).unwrap_or_default().split(|&byte| byte == b'\n').map(<[u8]>::to_vec).collect();
        let file = fs::create_dir_all(folder).and_then(|()| File::options().create(true).append(true).open(path));
        Cache { keys, file: file.ok() }
    }

    pub fn has(&self, query: &Query) -> bool {
        self.keys.contains(query.key().as_bytes())
    }

    pub fn add(&self, query: &Query) {
        // One append is one write, so the lines of two processes do not mix. A key that is lost is proved again.
        if let Some(mut file) = self.file.as_ref() {
            file.write_all(format!("{}\n", query.key()).as_bytes()).ok();
        }
    }
}
