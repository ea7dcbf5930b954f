//! Where a round's prices turned out to be too low, and what another round can learn from that.

use super::choices::Choices;
use super::costs::Amount;
use super::lineage::Lineage;
use super::space::Claim;
use super::survey::Survey;
use crate::select::{Id, within};

#[derive(Clone, Copy)]
pub enum Surprise {
    /// A user paid for the value in a layout, after others had chosen without knowing that it would.
    Wanted(Claim),
    /// A user was credited with doing without the value, and then another took it.
    Kept,
    /// The shuffle's code costs more than was guessed.
    Underrated,
    /// The value cost more than its one user was told, as what it is made from has been priced anew since.
    Outdated,
}

/// Each with its value and what it cost.
#[derive(Default)]
pub struct Surprises(Vec<(Id, Surprise, Amount)>);

impl Surprises {
    pub fn add(&mut self, value: Id, surprise: Surprise, cost: Amount) {
        if cost > 0.0 {
            self.0.push((value, surprise, cost));
        }
    }

    /// Adds those that show only when all is chosen.
    pub fn review(&mut self, survey: &Survey, choices: &Choices) {
        for made in &choices.made {
            if survey.is_short() {
                let underrated = made.surplus(survey, true) - made.surplus(survey, false);
                self.add(made.value, Surprise::Underrated, underrated as Amount);
            }
            let candidate = &survey.candidates[made.choice.candidate as usize];
            for &id in within(&survey.ids, &candidate.spared).iter().filter(|_| made.choice.way.is_some()) {
                let value = &survey.values[id.index()];
                if value.is_wanted && value.lineage == Lineage::IMPORTED && value.may_be_spared() {
                    self.add(id, Surprise::Kept, value.own / value.payers());
                }
            }
        }
    }

    pub fn cost(&self) -> Amount {
        self.0.iter().map(|surprise| surprise.2).sum()
    }

    /// Corrects the survey, and gives the layouts in which values are to be expected. A value's dearest comes last.
    pub fn teach(mut self, survey: &mut Survey) -> Vec<(Id, Claim)> {
        self.0.sort_by(|a, b| a.2.total_cmp(&b.2));
        let mut expected = Vec::with_capacity(self.0.len());
        for (id, surprise, _) in self.0 {
            match surprise {
                Surprise::Wanted(claim) => expected.push((id, claim)),
                Surprise::Kept => survey.values[id.index()].is_kept = true,
                Surprise::Underrated => survey.values[id.index()].is_exact = true,
                Surprise::Outdated => survey.values[id.index()].is_outdated = true,
            }
        }
        expected
    }
}
