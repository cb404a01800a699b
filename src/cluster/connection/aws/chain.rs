//! The order in which sources of AWS credentials are asked.
//!
//! It is that of `reqsign`'s default chain. That chain passes over a source which is configured
//! but fails, so a job would go on as the instance's role and never say why. Here, as in AWS's own
//! tools, such a failure is an error.

use reqsign_aws_v4::{
    AssumeRoleWithWebIdentityCredentialProvider, Credential, DefaultCredentialProvider,
    ECSCredentialProvider, IMDSv2CredentialProvider, ProcessCredentialProvider, SharedConfig,
};
use reqsign_core::{Context, Error, ProvideCredential, ProvideCredentialDyn, Result};

use crate::text::quoted;

const NONE_FOUND: &str = "found no credentials in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, \
                          a profile, a web identity, or the role of a container or an instance";

#[derive(Debug)]
pub(super) struct Chain {
    /// Unlike `AWS_PROFILE`, this comes before the keys and the web identity in the environment.
    pub profile: Option<String>,
}

impl ProvideCredential for Chain {
    type Credential = Credential;

    async fn provide_credential(&self, context: &Context) -> Result<Option<Credential>> {
        let profile = SharedConfig::new().load(context).await?;
        let mut usual = DefaultCredentialProvider::builder();
        if let Some(name) = &self.profile {
            usual = usual.with_profile(name);
            if profile.get("credential_source") != Some("Environment") {
                usual = usual.no_env();
            }
        }
        if profile.get("role_arn").is_some() {
            // Any source may be the start of a chain of roles, whose failures are not passed over.
            return usual.build().provide_credential(context).await;
        }
        let keys_or_sign_on = usual.no_web_identity().no_process().no_ecs().no_imds();
        let mut sources: Vec<Box<dyn ProvideCredentialDyn<Credential = Credential>>> =
            vec![Box::new(keys_or_sign_on.build())];
        if self.profile.is_none() {
            sources.push(Box::new(AssumeRoleWithWebIdentityCredentialProvider::default()));
        }
        sources.push(Box::new(ProcessCredentialProvider::default()));
        for source in sources {
            if let Some(credential) = source.provide_credential_dyn(context).await? {
                return Ok(Some(credential));
            }
        }
        // A profile may hold only settings, but one without even a region is likely a typing error.
        if context.env_var("AWS_PROFILE").is_some_and(|name| name != "default")
            && profile.get("region").is_none()
        {
            let name = quoted(profile.name());
            let message = format!("the profile {name} is missing, or has no credentials or region");
            return Err(Error::config_invalid(message));
        }
        if let Some(credential) =
            ECSCredentialProvider::default().provide_credential(context).await?
        {
            return Ok(Some(credential));
        }
        match IMDSv2CredentialProvider::default().provide_credential(context).await {
            Ok(Some(credential)) => Ok(Some(credential)),
            Ok(None) => Err(Error::config_invalid(NONE_FOUND)),
            Err(cause) => Err(Error::unexpected(NONE_FOUND).with_source(cause)),
        }
    }
}
