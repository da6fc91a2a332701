//! Tokens from async code.

use std::fmt::Display;

use super::driver::Runtime;
use crate::sasl::{Sasl, Token};

impl Sasl {
    /// As [`oauth_bearer`](Self::oauth_bearer), with a provider that runs as a task on `runtime`.
    ///
    /// ```
    /// use kafka_sansio::Sasl;
    /// use kafka_sansio::sasl::Token;
    ///
    /// # #[tokio::main] async fn main() -> Result<(), kafka_sansio::Error> {
    /// let sasl = Sasl::oauth_bearer_async(kafka_sansio::tokio::runtime()?, || async {
    ///     std::io::Result::Ok(Token::new("from-your-identity-provider", std::time::Duration::from_secs(300)))
    /// });
    /// # Ok(()) }
    /// ```
    pub fn oauth_bearer_async<F, E>(
        runtime: impl Runtime,
        provider: impl Fn() -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<Token, E>> + Send + 'static,
        E: Display,
    {
        let provider = std::sync::Arc::new(provider);
        Self::oauth_bearer(move |request| {
            let provider = provider.clone();
            runtime.spawn(Box::pin(async move { request.answer(provider().await) }));
        })
    }
}
