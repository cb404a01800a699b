//! A search as an application sends it, with nothing added to make it safe.

use crate::search::{
    clause::{self, SortClause, append_new},
    object::JsonObject,
    plan::Plan,
    shortcuts,
    sort_options::name_missing,
};

/// A request for pages, apart from their size and the place that each starts from.
#[derive(Clone)]
pub(super) struct PlainRequest {
    /// The query and the other members.
    pub members: JsonObject,
    pub sort: Vec<SortClause>,
}

impl PlainRequest {
    pub fn as_written(plan: &Plan) -> Self {
        let search = &plan.search;
        let mut members = search.members.clone();
        if search.query != Default::default() {
            members.set("query", search.query.as_raw());
        }
        Self { members, sort: plan.written_sort() }
    }

    #[must_use]
    pub fn ending_with(mut self, clauses: impl IntoIterator<Item = SortClause>) -> Self {
        append_new(&mut self.sort, clauses);
        self
    }

    /// The request for the same ids and sort values, with the server's shortcuts turned off. It
    /// gives the hits that this one should.
    pub fn reference(&self, plan: &Plan) -> Self {
        let (mut sort, options) = (self.sort.clone(), plan.sort_options());
        for clause in &mut sort {
            match plan.date_type(clause) {
                Some("date") => name_missing(clause, [i64::MIN, i64::MAX]),
                Some(_) => name_missing(clause, [0, i64::MAX]),
                None => {}
            }
            if let (false, Ok(common)) = (plan.is_one_index(), options.common_type(&clause.name))
                && clause.is_field()
            {
                clause.set_default("unmapped_type", common);
            }
        }
        let mut members = plan.hits_body(false);
        shortcuts::turn_off(&mut members);
        Self { members, sort }
    }

    /// Whether the server may take shortcuts that are in doubt for the first clause's kind of field.
    pub fn risks_shortcuts(&self, plan: &Plan) -> bool {
        let are_off =
            self.members.value("track_total_hits") == true && self.members.has("min_score");
        let is_in_doubt = |clause: &SortClause| {
            clause.is_field() && !shortcuts::are_proven_for_field(&plan.mapping, &clause.name)
        };
        !are_off && self.sort.first().is_some_and(is_in_doubt)
    }

    /// Whether those shortcuts are known to skip documents for that kind of field. Whether they do
    /// today depends on the index's segments, so a clean replay proves nothing.
    pub fn meets_known_fault(&self, plan: &Plan) -> bool {
        self.risks_shortcuts(plan) && shortcuts::are_known_to_skip(&plan.mapping, &self.sort[0])
    }

    /// The body for the first page.
    pub fn body(&self, size: usize) -> JsonObject {
        self.members.clone().with("size", size).with("sort", clause::to_json(&self.sort))
    }
}
