//! Collisions as the ids accumulate, and the ideal curves that lead on from there.

use std::collections::BTreeSet;

use tiebreak::{
    Report,
    analyser::chance::expected_collisions,
    text::{approximate, counted, grouped},
};

use crate::{
    commands::report::wording,
    html,
    html::{Axis, Element, LineChart, Scale, Series, Stroke, note, paragraph},
};

/// A curve that ends below this cannot be told from the axis.
const VISIBLE_COLLISIONS: f64 = 0.05;
const IDEAL_STEPS: u32 = 120;

pub fn section(report: &Report) -> Element {
    let last = report.distinct_ids.max(report.projected_ids);
    let firsts = report.hashers.iter().filter_map(|row| row.ids_before_first_collision);
    let first = firsts.fold(report.distinct_ids / 10, u64::min).max(1);
    let across = Scale::logarithmic(first as f64, last as f64);
    let mut series = measured(report, across.start());
    series.extend(ideal(report, across.start(), last));
    let up = Scale::of_counts(series.iter().flat_map(|series| &series.points).map(|point| point.1));
    let is_projected = last > report.distinct_ids;
    let chart = LineChart {
        title: "Collisions so far, in input order (log scales)",
        description: &description(report),
        across: Axis { name: "distinct ids", scale: across },
        up: Axis { name: "collisions", scale: up },
        series,
        shaded: is_projected.then_some((report.distinct_ids as f64, last as f64, "projected")),
    };
    let projection = is_projected
        .then(|| format!(" In the shaded part they go on past these ids, to {}.", grouped(last)));
    let explanation = paragraph(
        "By chance, ten times the ids make about a hundred times the collisions. Solid lines are \
         what was measured. Dashed lines are ideal hashes, one for each width.",
    );
    html::section("growth", "Collisions as the ids accumulate")
        .with(explanation.with_all(projection))
        .with(chart.draw())
        .with(html::table(
            &wording::projected_title(report),
            wording::projected_headings(report),
            report.hashers.iter().map(wording::projected),
        ))
        .with(note(
            "Odds are probabilities: 1.0 is all but certain, and 1e-6 is one in a million. Of a \
             hasher that is worse than chance, expect more collisions than these.",
        ))
}

/// A line for each hasher that collides, and one for all that do not.
fn measured(report: &Report, from_ids: f64) -> Vec<Series> {
    let rising = wording::colliding(report).map(|row| {
        // Lines that all ran along the axis until they rose would hide each other.
        let last_at_zero = row.curve.iter().rposition(|point| point.collisions == 0).unwrap_or(0);
        let points = row.curve[last_at_zero..].iter();
        Series {
            name: format!("{}, {} bits", wording::name(row), row.bits),
            stroke: Stroke::Measured,
            points: points.map(|point| (point.ids as f64, point.collisions as f64)).collect(),
        }
    });
    let clean = report.hashers.iter().filter(|row| row.collisions == 0);
    let names: Vec<String> = clean.map(wording::name).collect();
    let flat = (!names.is_empty()).then(|| Series {
        name: format!("no collision: {}", names.join(", ")),
        stroke: Stroke::Baseline,
        points: vec![(from_ids, 0.0), (report.distinct_ids as f64, 0.0)],
    });
    rising.chain(flat).collect()
}

/// A curve for each width. Those that never leave the axis share the narrowest one's.
fn ideal(report: &Report, from_ids: f64, to_ids: u64) -> Vec<Series> {
    let widths: BTreeSet<u32> = report.hashers.iter().map(|row| row.bits).collect();
    let (rising, flat): (Vec<u32>, Vec<u32>) =
        widths.iter().partition(|&&bits| expected_collisions(to_ids, bits) >= VISIBLE_COLLISIONS);
    let curve = |bits: u32, and_wider: bool| {
        let points = (0..=IDEAL_STEPS).map(|step| {
            let growth = (to_ids as f64 / from_ids).powf(f64::from(step) / f64::from(IDEAL_STEPS));
            let ids = (from_ids * growth).round();
            (ids, expected_collisions(ids as u64, bits))
        });
        let name = format!("{bits}{} bits", if and_wider { "+" } else { "" });
        Series { name, stroke: Stroke::Reference, points: points.collect() }
    };
    let shared = flat.first().map(|&bits| curve(bits, flat.len() > 1));
    rising.into_iter().map(|bits| curve(bits, false)).chain(shared).collect()
}

fn description(report: &Report) -> String {
    let rows = report.hashers.iter().map(|row| {
        let measured = match row.ids_before_first_collision {
            Some(ids) => format!(
                "first collides after {} and reaches {}",
                counted(ids, "id"),
                counted(row.collisions, "collision")
            ),
            None => "has no collision".to_owned(),
        };
        let ideal = approximate(row.projected.expected);
        format!("{} {measured}; projected, {ideal}.", wording::name(row))
    });
    format!(
        "Collisions up to {}, and those of an ideal hash projected to {}. {}",
        counted(report.distinct_ids, "id"),
        grouped(report.projected_ids),
        rows.collect::<Vec<_>>().join(" ")
    )
}
