//! What each target's permutes do to bytes, and the regular gathers that they make. That takes long to derive, so it is
//! kept with the built-in tables.

use std::sync::LazyLock;

use lanelaw_model::register::ClassId;
use lanelaw_model::target::Target;
use serde::{Deserialize, Serialize};

use super::bank::Catalogs;
use super::catalog::Catalog;
use super::network;
use super::regular::Regular;
use crate::select::{Root, Shelf, Stored};

#[derive(Serialize, Deserialize)]
pub struct Permutes {
    pub(super) classes: Stored<Catalogs>,
    pub(super) regular: Shelf<ClassId, Regular>,
    pub(super) networks: Stored<network::Moves>,
}

impl Permutes {
    pub fn derive(target: &Target) -> Permutes {
        let classes = || (0..target.classes.len()).map(ClassId::new);
        let catalogs = Catalogs::from_iter(classes().map(|class| (class, Catalog::derive(target, class))));
        // A plan borrows its moves for good, as they are otherwise built in.
        let catalogs: &'static Stored<Catalogs> = Box::leak(Box::new(catalogs.into()));
        let is_searched = |&class: &ClassId| target.networks.as_ref().is_none_or(|networks| networks.class != class);
        let regular = classes().filter(is_searched).map(|class| (class, Regular::derive(target, catalogs, class)));
        Permutes {
            classes: catalogs.clone(),
            regular: regular.collect(),
            networks: network::Moves::derive(target).into(),
        }
    }

    /// Targets are told apart by name: no extension adds a permute.
    pub(super) fn of(target: &Target) -> &'static Permutes {
        static ALL: LazyLock<Stored<Shelf<String, Permutes>>> = LazyLock::new(|| Stored::root(Root::Permutes));
        ALL.get(target.name).expect("every target has tables")
    }
}
