use crate::cluster::{graph, references};
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "autoscaler-failing",
    summary: "A HorizontalPodAutoscaler cannot work out or set a number of replicas.",
    explanation: "\
Reads the conditions `AbleToScale` and `ScalingActive`, once one has been false for 2 minutes. It tells a missing target, \
a container without a resource request, and a metrics API that is absent or down apart. All that lack one API are one \
finding. A target that is scaled to zero turns its autoscaler off, which is no fault. One that is held at its maximum is `info`.",
    tested_on: &[TestedOn::Recording, TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

reasons! {
    Target: "its target cannot be found or scaled",
    MissingRequest: "a container has no request to measure against",
    MetricsApi: "the metrics API does not answer",
    NoMetrics: "it gets no metrics",
    AtMaximum: "it wants more replicas than its maximum",
}

const AUTOSCALER: Kind = Kind::new("autoscaling", "HorizontalPodAutoscaler");
/// Reasons for not scaling that are no fault.
const IDLE: [&str; 4] = ["ScalingDisabled", "BackoffBoth", "BackoffDownscale", "BackoffUpscale"];
/// A new pod has no metrics for its first minute.
const PATIENCE: Span = Span::minutes(2);

struct Failing<'a> {
    scaler: Object<'a>,
    condition: Condition<'a>,
    why: Why,
    api: Option<ObjectRef>,
}

fn check(case: &Case) -> Vec<Finding> {
    let is_lasting =
        |it: &Failing| !case.clock.is_stated || it.condition.since.is_none_or(|at| case.now() - at >= PATIENCE);
    let failing = case.objects(AUTOSCALER).into_iter().filter_map(Failing::of).filter(is_lasting);
    let alike = group_by(failing, |it| it.api.clone().unwrap_or(it.scaler.reference()));
    alike.values().map(|alike| finding(case, alike)).collect()
}

impl<'a> Failing<'a> {
    fn of(scaler: Object<'a>) -> Option<Failing<'a>> {
        let unmet = |name| scaler.condition(name).filter(|it| it.is_false() && !IDLE.contains(&it.reason));
        let limited = || scaler.when_true("ScalingLimited").filter(|it| it.reason == "TooManyReplicas");
        let condition = unmet("AbleToScale").or_else(|| unmet("ScalingActive")).or_else(limited)?;
        let api = graph::metrics_api(scaler).map(|edge| edge.link.object).filter(|_| condition.name == "ScalingActive");
        let why = match condition.name {
            "AbleToScale" => Why::Target,
            "ScalingLimited" => Why::AtMaximum,
            _ if condition.message.contains("missing request for") => Why::MissingRequest,
            _ if api.is_some() => Why::MetricsApi,
            _ => Why::NoMetrics,
        };
        Some(Failing { scaler, condition, why, api })
    }
}

fn finding(case: &Case, alike: &[Failing]) -> Finding {
    let Failing { scaler, condition, why, api } = &alike[0];
    let (own, target) = (scaler.reference(), references::required(*scaler).pop().map(|it| it.dependency.link.object));
    let who = if alike.len() == 1 {
        format!("Autoscaler {}/{}", own.namespace(), own.name)
    } else {
        count(alike.len(), "autoscaler")
    };
    let lacking = api.iter().chain(target.iter().filter(|_| *why == Why::Target)).find(|it| case.lacks(it));
    let fault = lacking.map_or(why.to_string(), |it| format!("{} {} does not exist", it.kind, it.name));
    let mut finding = Finding::new(RULE.name, own.clone(), format!("{who} cannot scale: {fault}"), condition.place());
    finding.because(*why);
    let lasted = condition.since.map(|since| lasting(case, since)).unwrap_or_default();
    let scaled = target.as_ref().map_or("Its target".to_owned(), ObjectRef::told);
    finding.say(format!("{scaled} has not followed its load{}.", after(" ", lasted)));
    finding.say(format!("The autoscaler says \"{}\".", abridged(condition.message)));
    finding.tell_stated(
        "scaling-stopped",
        condition.since,
        format!("{}: {}", condition.name, condition.reason),
        condition.place(),
    );
    finding.affected = alike.iter().map(|it| it.scaler.reference()).collect();
    finding.accuse(lacking.cloned());
    finding.advise(match why {
        Why::Target => "Correct scaleTargetRef, or remove an autoscaler whose workload is gone.",
        Why::MissingRequest => "Give every container of the pod, sidecars too, a request for that resource.",
        Why::MetricsApi => "Install or mend what serves that API, such as metrics-server or an adapter.",
        Why::NoMetrics => "Check that the target's pods are ready, and that the metric exists for them.",
        Why::AtMaximum => "Find what causes the load, or raise maxReplicas.",
    });
    match why {
        Why::AtMaximum => finding.severity = Severity::Info,
        _ => finding.breaks(Need::Runs, finding.affected.clone()),
    }
    api.iter().for_each(|api| finding.needed(Need::Serves, api.clone(), case.now()));
    target
        .into_iter()
        .filter(|_| *why == Why::NoMetrics)
        .for_each(|target| finding.needed(Need::Runs, target, case.now()));
    finding
}
