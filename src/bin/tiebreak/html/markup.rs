//! Markup in which text cannot become a tag: the only way in escapes it.

use std::fmt::{self, Display, Formatter};

use crate::ui::terminal::is_hidden;

/// Well-formed HTML or SVG.
#[derive(Default)]
pub struct Html(String);

/// An element that is being filled.
#[must_use]
pub struct Element {
    tag: &'static str,
    attributes: String,
    content: Html,
}

pub fn element(tag: &'static str) -> Element {
    Element { tag, attributes: String::new(), content: Html::default() }
}

impl Element {
    pub fn attribute(mut self, name: &'static str, value: impl Display) -> Self {
        self.attributes += &format!(" {name}=\"{}\"", Html::from(value.to_string()));
        self
    }

    pub fn class(self, names: impl Display) -> Self {
        self.attribute("class", names)
    }

    pub fn with(mut self, content: impl Into<Html>) -> Self {
        self.content.0 += &content.into().0;
        self
    }

    pub fn with_all(self, contents: impl IntoIterator<Item: Into<Html>>) -> Self {
        contents.into_iter().fold(self, Self::with)
    }
}

impl From<&str> for Html {
    fn from(text: &str) -> Self {
        let mut escaped = String::with_capacity(text.len());
        for character in text.chars() {
            match character {
                '&' => escaped += "&amp;",
                '<' => escaped += "&lt;",
                '>' => escaped += "&gt;",
                '"' => escaped += "&quot;",
                _ if is_hidden(character) => escaped.extend(character.escape_default()),
                _ => escaped.push(character),
            }
        }
        Self(escaped)
    }
}

impl From<String> for Html {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl From<Element> for Html {
    fn from(Element { tag, attributes, content }: Element) -> Self {
        Self(format!("<{tag}{attributes}>{content}</{tag}>"))
    }
}

impl<T: Into<Html>> FromIterator<T> for Html {
    fn from_iter<I: IntoIterator<Item = T>>(parts: I) -> Self {
        Self(parts.into_iter().map(|part| part.into().0).collect())
    }
}

impl Display for Html {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_text_in_content_and_attributes() {
        let text = "\"><b>&lt;\0\n\u{202e}é";
        let escaped = r"&quot;&gt;&lt;b&gt;&amp;lt;\u{0}\n\u{202e}é";
        assert_eq!(
            Html::from(element("p").attribute("title", text).with(text)).to_string(),
            format!("<p title=\"{escaped}\">{escaped}</p>")
        );
    }
}
