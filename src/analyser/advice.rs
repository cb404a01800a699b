//! The advice of a report: what its figures come to, in a few sentences.

use super::{
    chance::{self, SAFE_ODDS},
    report::{Advice, NextStep, Row, StoredKey, Verdict},
};
use crate::{
    Scheme,
    text::{approximate, counted, grouped, quoted},
};

impl Advice {
    pub(super) fn new(
        distinct_ids: u64,
        repeats: u64,
        judged_at_ids: u64,
        rows: &[Row],
        stored: Option<&StoredKey>,
    ) -> Self {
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
        if let Some(stored) = stored {
            return Self::on_stored_key(stored, judged_at_ids);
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

    fn on_stored_key(stored: &StoredKey, judged_at_ids: u64) -> Self {
        let fields: Vec<String> = stored.fields.iter().map(|field| quoted(field)).collect();
        let (fields, later) = (fields.join(" and "), counted(judged_at_ids, "id"));
        let collisions = counted(stored.collisions, "collision");
        let too_few_bits = stored
            .bits
            .filter(|&bits| bits < Scheme::default().key_bits())
            .filter(|&bits| chance::odds_of_any_collision(judged_at_ids, bits) >= SAFE_ODDS);

        let (text, next) = if let Some(bits) = too_few_bits {
            let text = format!(
                "The key in {fields} has {collisions}, and its {bits} bits are too few for {later}. Add the default key, a sha256 pair, in fields of its own."
            );
            (text, NextStep::ReplaceKey)
        } else if stored.collisions > 0 {
            let text = format!(
                "The key in {fields} has {collisions}: different documents share a key. Either they were copied with their key, and computing the keys again mends that, or the id that the key was made from is not unique."
            );
            (text, NextStep::RepairKeys)
        } else if stored.missing > 0 {
            let text = format!(
                "The key in {fields} is missing from {} of {}. Stamp the rest.",
                grouped(stored.missing),
                counted(stored.missing + stored.present, "document"),
            );
            (text, NextStep::Stamp)
        } else {
            let text = format!(
                "Every document has a key in {fields}, and no two share one, so there is nothing to stamp."
            );
            (text, NextStep::Nothing)
        };
        Self { text, next }
    }
}

/// What the rows show, for the ids that there are `now` and for those there may be `later`.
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
