//! Keeping credentials out of errors and logs. Some gateways repeat what they were sent.

use std::{cmp::Reverse, fmt};

/// The secrets that went with a request, in each form in which they could come back.
#[derive(Clone, Default)]
pub(super) struct Secrets {
    /// Longest first, or hiding a short one would leave the rest of a longer one that holds it.
    forms: Vec<String>,
}

impl Secrets {
    pub fn add(&mut self, secret: &str) {
        if secret.is_empty() {
            return;
        }
        let json = serde_json::Value::from(secret).to_string();
        let escaped = &json[1..json.len() - 1];
        // Some JSON writers escape slashes too, and base64 has them.
        self.forms.extend([secret.to_owned(), escaped.to_owned(), escaped.replace('/', r"\/")]);
        self.forms.dedup();
        self.forms.sort_by_key(|form| Reverse(form.len()));
    }

    /// `text` with stars in place of the secrets.
    pub fn redact(&self, text: &str) -> String {
        self.forms.iter().fold(text.to_owned(), |text, form| text.replace(form, "***"))
    }
}

impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Secrets").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_secret_is_hidden_whole_however_json_writes_it() {
        let mut secrets = super::Secrets::default();
        ["", "a/\"", "a/\"b"].iter().for_each(|secret| secrets.add(secret));
        assert_eq!(secrets.redact(r#"1 a/"b 2 a/\"b 3 a\/\"b 4 a/""#), "1 *** 2 *** 3 *** 4 ***");
    }
}
