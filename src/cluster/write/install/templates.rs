//! Index templates, through which the mapping and the pipeline outlive a rollover.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::pipelines::Pipelines;
use crate::cluster::{
    Client, Refusal, Request, Result,
    error::found,
    index::{RawObject, Target, raw, wildcard_matches},
};

const FINAL_PIPELINE: &str = "/settings/index/final_pipeline";

/// Elasticsearch 9 lists these, and refuses a template that has them.
const SERVER_MEMBERS: [&str; 4] =
    ["created_date", "created_date_millis", "modified_date", "modified_date_millis"];

/// Whether to change the index template behind an alias, a pattern or a data stream.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TemplateUse {
    /// Change it, and refuse if it also serves indices that were not named.
    #[default]
    Own,
    /// Change it, whatever else it serves.
    Shared,
    /// Leave it. Indices that are created later get no pipeline.
    None,
}

/// The index templates of a cluster, and their components.
pub(super) struct Templates {
    templates: Vec<Template>,
    /// The `template` member of each component.
    components: BTreeMap<String, Value>,
}

#[derive(Deserialize)]
pub(super) struct Template {
    name: String,
    #[serde(rename = "index_template")]
    body: RawObject,
    #[serde(skip)]
    patterns: Vec<String>,
    #[serde(skip)]
    priority: u64,
}

impl Template {
    /// Refuses a template that the server or Fleet manages. Their upgrades replace it, which would
    /// drop our component with no error.
    pub fn check_unmanaged(&self, target: &Target) -> Result<()> {
        if self.member::<Value>("_meta")["managed"] != true {
            return Ok(());
        }
        // A later component applies to fewer indices than an earlier one.
        let components: Vec<String> = self.member("composed_of");
        let custom = components.into_iter().rfind(|name| name.ends_with("@custom"));
        Err(target.refuse(Refusal::ManagedTemplate { template: self.name.clone(), custom }))
    }

    fn member<T: for<'de> Deserialize<'de> + Default>(&self, name: &str) -> T {
        self.body
            .get(name)
            .and_then(|text| serde_json::from_str(text.get()).ok())
            .unwrap_or_default()
    }
}

impl Templates {
    pub fn read(client: &Client) -> Result<Self> {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Listing {
            index_templates: Vec<Template>,
            component_templates: Vec<Component>,
        }
        #[derive(Deserialize)]
        struct Component {
            name: String,
            component_template: Value,
        }

        let list = |path| -> Result<Listing> {
            let reply = found(client.send(&Request::get(&[path])))?;
            reply.map_or_else(|| Ok(Listing::default()), |reply| reply.json())
        };
        let mut templates = list("_index_template")?.index_templates;
        for template in &mut templates {
            template.patterns = template.member("index_patterns");
            template.priority = template.member("priority");
        }
        let components = list("_component_template")?.component_templates.into_iter();
        let components =
            components.map(|each| (each.name, each.component_template["template"].clone()));
        Ok(Self { templates, components: components.collect() })
    }

    /// The template that an index or a data stream of this name is made from.
    fn template_for(&self, name: &str) -> Option<&Template> {
        let fits = |template: &&Template| {
            template.patterns.iter().any(|each| wildcard_matches(each, name))
        };
        self.templates.iter().filter(fits).max_by_key(|template| template.priority)
    }

    /// The templates that the target's next indices will be made from.
    pub fn serving(&self, target: &Target) -> Vec<&Template> {
        let names =
            target.indices.iter().map(|index| index.data_stream.as_ref().unwrap_or(&index.name));
        let mut templates: Vec<_> = names.filter_map(|name| self.template_for(name)).collect();
        templates.sort_by_key(|template| &template.name);
        templates.dedup_by_key(|template| &template.name);
        templates
    }

    /// Refuses a template that also serves an index or a data stream outside the target.
    pub fn check_unshared(
        &self,
        client: &Client,
        template: &Template,
        target: &Target,
    ) -> Result<()> {
        let request = Request::get(&["_resolve", "index", &template.patterns.join(",")]);
        let Some(reply) = found(client.send(&request))? else { return Ok(()) };
        let resolved: Value = reply.json()?;
        let is_in_target = |name: &str| {
            let mut indices = target.indices.iter();
            indices.any(|index| index.data_stream.as_ref().unwrap_or(&index.name) == name)
        };
        for kind in ["indices", "data_streams"] {
            for each in resolved[kind].as_array().into_iter().flatten() {
                let Some(name) = each["name"].as_str() else { continue };
                let is_backing_index = !each["data_stream"].is_null();
                let is_served =
                    self.template_for(name).is_some_and(|its| its.name == template.name);
                if is_served && !is_backing_index && !is_in_target(name) {
                    let (template, other) = (template.name.clone(), name.to_owned());
                    return Err(target.refuse(Refusal::SharedTemplate { template, other }));
                }
            }
        }
        Ok(())
    }

    /// The requests that add our component to a template, or without `mappings` take it away.
    pub fn requests_for(
        &self,
        template: &Template,
        mappings: Option<&Value>,
        pipelines: &mut Pipelines<'_>,
    ) -> Result<Vec<Request>> {
        let name = format!("tiebreak-{}", template.name);
        let component = self.components.get(&name);
        let composed_of: Vec<String> = template.member("composed_of");
        let mut others: Vec<_> = composed_of.iter().filter(|&other| *other != name).collect();
        let mut body = template.body.clone();

        // The template's own setting overrides its components, and a later component overrides an
        // earlier one.
        let own_part: Value = template.member("template");
        let own = own_part.pointer(FINAL_PIPELINE).and_then(Value::as_str);
        let inherited =
            others.iter().rev().find_map(|&other| final_pipeline(self.components.get(other)?));
        let users_pipeline =
            pipelines.users_pipeline(own.or(inherited).filter(|&name| name != "_none"))?;
        let current = component.and_then(final_pipeline);
        let next =
            pipelines.next_final_around(users_pipeline.clone(), current, ("component", &name))?;
        let mut changed = false;
        if let Some(own) = own {
            let next = pipelines.next_final_around(
                users_pipeline,
                Some(own),
                ("template", &template.name),
            )?;
            let next = next.as_deref().unwrap_or("_none");
            changed = next != own;
            let mut settings = own_part["settings"].clone();
            settings["index"]["final_pipeline"] = json!(next);
            let mut part: RawObject = template.member("template");
            part.insert("settings".into(), raw(&settings));
            body.insert("template".into(), raw(&part));
        }

        let path = ["_component_template", &name];
        let wanted = mappings.map(|mappings| json!({"mappings": mappings, "settings": {"index": {"final_pipeline": next}}}));
        let mut requests = Vec::new();
        if let Some(wanted) = &wanted {
            others.push(&name);
            if component != Some(wanted) {
                requests.push(Request::put(&path).json(&json!({"template": wanted})));
            }
        }
        if changed || !composed_of.iter().eq(others.iter().copied()) {
            body.insert("composed_of".into(), raw(&others));
            body.retain(|member, _| !SERVER_MEMBERS.contains(&member.as_str()));
            requests.push(Request::put(&["_index_template", &template.name]).serialized(&body));
        }
        if wanted.is_none() && component.is_some() {
            requests.push(Request::delete(&path));
        }
        Ok(requests)
    }
}

fn final_pipeline(part: &Value) -> Option<&str> {
    part.pointer(FINAL_PIPELINE)?.as_str()
}
