//! Answers to requests about things that are not simulated, so that those calls can meet faults too.

use super::Cluster;
use super::serve::{Call, Served};
use crate::base::ErrorCode;
use crate::wire::Request;

pub(super) type StandIn = Box<dyn Fn(Call) -> Served + Send>;

impl Cluster {
    /// Offers a request in every version, on new connections. `fill` makes each answer from an empty one and from the
    /// code of any fault.
    #[doc(hidden)]
    pub fn stand_in<R: Request>(&mut self, fill: impl Fn(&mut R::Response, ErrorCode) + Send + 'static) {
        let answer = move |call: Call| {
            let mut response = R::Response::default();
            fill(&mut response, call.code(&call.refusal()));
            call.reply::<R>(&response)
        };
        self.stand_ins.insert(R::API, Box::new(answer));
    }
}
