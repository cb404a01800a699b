//! Repeated ids and collisions, in words.

use tiebreak::{
    Layout, Scheme,
    analyser::{Collision, RepeatedId, Uniqueness},
    text::{approximate, counted, grouped, quoted},
};

use crate::ui::terminal::{inform, say};

pub fn repeated_id(repeated: &RepeatedId) -> String {
    // An input is named only where it is not that of the place before.
    let mut last_input = None;
    let places = repeated.locations.iter().map(|place| {
        let is_same_input = last_input.replace(&place.input) == Some(&place.input);
        if is_same_input { format!("line {}", place.line) } else { place.to_string() }
    });
    format!(
        "{} occurs {} times: {}",
        quoted(&repeated.id),
        grouped(repeated.count),
        first_of(repeated.count, places, "; ")
    )
}

/// The `items`, and how many of `total` they leave out.
pub fn first_of(total: u64, items: impl Iterator<Item = String>, separator: &str) -> String {
    let mut items: Vec<String> = items.collect();
    if let more @ 1.. = total.saturating_sub(items.len() as u64) {
        items.push(format!("and {} more", grouped(more)));
    }
    items.join(separator)
}

fn collision(collision: &Collision) -> String {
    let members =
        collision.ids.iter().map(|member| format!("{} ({})", quoted(&member.id), member.location));
    format!(
        "{} different ids have one key: {}",
        grouped(collision.size),
        first_of(collision.size, members, "; ")
    )
}

/// Says what the uniqueness check found.
pub fn tell(uniqueness: Option<&Uniqueness>, scheme: &Scheme) {
    let Some(found) = uniqueness else { return inform("keys were not checked for uniqueness") };
    for repeated in &found.repeat_examples {
        say(format_args!("repeated id: {}", repeated_id(repeated)));
    }
    for group in &found.collision_examples {
        say(format_args!("key collision: {}", collision(group)));
    }
    if found.repeats > 0 {
        let named = if found.repeated_ids > found.repeat_examples.len() as u64 {
            " (--examples N names more)"
        } else {
            ""
        };
        say(format_args!(
            "not unique: {} repeated{named}, leaving {} with the key of an earlier one; remove the copies, or add an --id field that tells them apart",
            counted(found.repeated_ids, "id"),
            counted(found.repeats, "record"),
        ));
    }
    if found.collisions > 0 {
        say(format_args!(
            "not unique: {} between different ids; use the default --hash and --key",
            counted(found.collisions, "key collision")
        ));
    }
    if found.holds() && found.distinct_ids > 0 {
        let updates = if found.updates > 0 {
            format!(", and {} to them", counted(found.updates, "update"))
        } else {
            String::new()
        };
        inform(format_args!(
            "all keys are unique: {}{updates}",
            counted(found.distinct_ids, "distinct id")
        ));
    }
    if scheme.layout() == Layout::Single {
        inform(format_args!(
            "a single key has {} bits: among {}, expect {} collisions by chance",
            scheme.key_bits(),
            counted(found.distinct_ids, "id"),
            approximate(found.expected_collisions),
        ));
    }
}
