//! The members that a scan looks for.

use std::ops::Range;

/// Where a selected member's value was found.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Member {
    pub start: usize,
    pub end: usize,
    /// How often the member occurred.
    pub count: usize,
}

impl Member {
    pub fn range(&self) -> Range<usize> {
        self.start..self.end
    }
}

/// Names to look for in nested objects. Each has a slot in the list of [`Member`]s that a scan
/// fills.
#[derive(Debug, Default)]
pub(crate) struct Selector {
    pub(super) objects: Vec<SelectedObject>,
    slots: usize,
}

#[derive(Debug, Default)]
pub(super) struct SelectedObject {
    names: Vec<SelectedName>,
    /// A bit for the length of each name, which rules out most members at once.
    lengths: u64,
}

#[derive(Debug)]
pub(super) struct SelectedName {
    name: Box<[u8]>,
    pub slots: Vec<usize>,
    /// What to look for if the value is an object.
    pub inside: Option<usize>,
}

impl SelectedObject {
    #[inline(always)]
    pub fn find(&self, name: &[u8]) -> Option<&SelectedName> {
        if self.lengths & length_bit(name) == 0 {
            return None;
        }
        // Names are short, and mostly differ at once: a loop beats a call to compare memory.
        self.names.iter().find(|selected| selected.name.iter().eq(name))
    }
}

fn length_bit(name: &[u8]) -> u64 {
    1 << (name.len() % 64)
}

impl Selector {
    /// An empty list of members, for a scan to fill.
    pub fn members(&self) -> Vec<Member> {
        vec![Member::default(); self.slots]
    }

    pub fn has(&self, object: usize, name: &str) -> bool {
        self.objects[object].find(name.as_bytes()).is_some()
    }

    pub fn names(&self, object: usize) -> impl Iterator<Item = &str> {
        self.objects[object].names.iter().filter_map(|selected| str::from_utf8(&selected.name).ok())
    }

    /// Adds an object that a scan can start at.
    pub fn root(&mut self) -> usize {
        self.objects.push(SelectedObject::default());
        self.objects.len() - 1
    }

    /// The object that is the value of `name` in `object`.
    pub fn inside(&mut self, object: usize, name: &str) -> usize {
        self.entry(object, name).inside.unwrap_or_else(|| {
            let inside = self.root();
            self.link(object, name, inside);
            inside
        })
    }

    /// Makes `inside` the object that is the value of `name` in `object`.
    pub fn link(&mut self, object: usize, name: &str, inside: usize) {
        self.entry(object, name).inside = Some(inside);
    }

    /// Selects `path` in `object`, and gives its slot. Each dot may be a step into an object or a
    /// part of a name, as in Elasticsearch.
    pub fn path(&mut self, object: usize, path: &str) -> usize {
        self.slots += 1;
        self.add_spellings(object, path, self.slots - 1);
        self.slots - 1
    }

    fn add_spellings(&mut self, object: usize, path: &str, slot: usize) {
        let slots = &mut self.entry(object, path).slots;
        if slots.contains(&slot) {
            return;
        }
        slots.push(slot);
        // All spellings of one prefix lead to one object, which keeps a long path from exploding.
        let (mut reached, mut step_start) = (object, 0);
        for (dot, _) in path.match_indices('.') {
            reached = self.inside(reached, &path[step_start..dot]);
            self.link(object, &path[..dot], reached);
            step_start = dot + 1;
            self.add_spellings(reached, &path[step_start..], slot);
        }
    }

    fn entry(&mut self, object: usize, name: &str) -> &mut SelectedName {
        let (object, name) = (&mut self.objects[object], name.as_bytes());
        let index =
            object.names.iter().position(|selected| *selected.name == *name).unwrap_or_else(|| {
                object.lengths |= length_bit(name);
                object.names.push(SelectedName {
                    name: name.into(),
                    slots: Vec::new(),
                    inside: None,
                });
                object.names.len() - 1
            });
        &mut object.names[index]
    }
}
