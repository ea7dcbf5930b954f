//! What each target's permutes do to bytes. That takes long to derive, so it is kept with the built-in tables.

use std::sync::LazyLock;

use lanelaw_model::register::ClassId;
use lanelaw_model::target::Target;
use serde::{Deserialize, Serialize};

use super::catalog::Catalog;
use super::network;
use crate::select::{Root, Shelf, Stored};

#[derive(Serialize, Deserialize)]
pub struct Permutes {
    pub(super) classes: Shelf<ClassId, Catalog>,
    pub(super) networks: Stored<Vec<Vec<network::Move>>>,
}

impl Permutes {
    pub fn derive(target: &Target) -> Permutes {
        let classes = (0..target.classes.len()).map(ClassId::new).map(|class| (class, Catalog::derive(target, class)));
        let networks = target.networks.iter().flat_map(|networks| network::moves(target, networks));
        Permutes { classes: classes.collect(), networks: Vec::from_iter(networks).into() }
    }

    /// Targets are told apart by name: no extension adds a permute.
    pub(super) fn of(target: &Target) -> &'static Permutes {
        static ALL: LazyLock<Stored<Shelf<String, Permutes>>> = LazyLock::new(|| Stored::root(Root::Permutes));
        ALL.get(target.name).expect("every target has tables")
    }
}
