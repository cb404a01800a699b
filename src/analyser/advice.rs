//! A report in two sentences.

use serde::Serialize;

use super::{Row, Verdict, chance, subject::SAFE_ODDS};
use crate::{
    Scheme,
    text::{approximate, counted},
};

/// What to make of a report.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Advice {
    /// One or two plain sentences.
    pub text: String,
    /// What to do next.
    pub next: NextStep,
}

/// What [`Advice`] comes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum NextStep {
    /// There were no ids.
    FindIds,
    /// Ids repeat, so they need another field, or the copies must go.
    MakeIdsUnique,
    /// Stamp with the default key.
    Stamp,
}

impl Advice {
    pub(super) fn new(distinct_ids: u64, repeats: u64, judged_at_ids: u64, rows: &[Row]) -> Self {
        if distinct_ids == 0 {
            return Self {
                text: "No id was read, so there is nothing to say about any hasher.".to_owned(),
                next: NextStep::FindIds,
            };
        }
        if repeats > 0 {
            let text = format!(
                "{} {} an earlier id, and no hash can tell equal ids apart. Remove the copies, or add a field that makes the id unique.",
                counted(repeats, "record"),
                if repeats == 1 { "repeats" } else { "repeat" },
            );
            return Self { text, next: NextStep::MakeIdsUnique };
        }
        let later = counted(judged_at_ids, "id");
        let odds = chance::odds_of_any_collision(judged_at_ids, Scheme::default().key_bits());
        let (finding, shown) =
            (finding(rows, &counted(distinct_ids, "id"), &later), approximate(odds));
        let text = if odds < SAFE_ODDS {
            format!(
                "{finding}. Use the default key, a sha256 pair: its odds of any collision at {later} are {shown}."
            )
        } else {
            format!(
                "{finding}. Even the default key has odds of {shown} of a collision at {later}, so stamp with it only as far as the uniqueness check covers."
            )
        };
        Self { text, next: NextStep::Stamp }
    }
}

fn finding(rows: &[Row], now: &str, later: &str) -> String {
    let named = |test: fn(&Row) -> bool| -> Vec<&str> {
        rows.iter().filter(|row| test(row)).map(|row| row.name.as_str()).collect()
    };
    let colliding = named(|row| row.collisions > 0);
    let worse = named(|row| row.verdict == Verdict::WorseThanChance);
    let lucky = named(|row| row.collisions == 0 && row.bits <= 32);
    if colliding.is_empty() {
        let widest_unsafe =
            rows.iter().filter(|row| row.portable && !row.safe).map(|row| row.bits).max();
        return match widest_unsafe {
            Some(bits) => format!(
                "Nothing collides on {now} yet, but a hash of {bits} bits or fewer is not safe at {later}"
            ),
            None => format!("Nothing collides on {now}"),
        };
    }
    let mut text = format!("On {now} there are already collisions under {}", listed(&colliding));
    if worse == colliding {
        text += ", more than chance explains";
    } else if !worse.is_empty() {
        text += &format!(", and more than chance explains under {}", listed(&worse));
    }
    if !lucky.is_empty() {
        text += &format!(
            "; 32 bits are too few for {later}, so having none yet does not clear {}",
            listed(&lucky)
        );
    }
    text
}

/// A long list would bury the advice, and the rows have it anyway.
fn listed(names: &[&str]) -> String {
    match names {
        [_, _, _, _, ..] => counted(names.len() as u64, "hasher"),
        [most @ .., last] if !most.is_empty() => format!("{} and {last}", most.join(", ")),
        _ => names.concat(),
    }
}
