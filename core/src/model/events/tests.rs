//! Events are stored exactly as the first release stored them.

use super::*;
use crate::id::from_valid_parts;

fn id<T: TryFrom<String, Error = crate::Error>>(text: &str) -> T {
    from_valid_parts(text.to_owned())
}

/// Each line has a type and its payload, as the first release stored them.
const STORED: &str = r#"workspace.materialised {"reason":"second_live_session"}
workspace.materialised {"reason":"durable_object"}
session.opened {"replaced":null}
session.opened {"replaced":"s"}
session.opened {"sessionId":"s"}
session.closed {}
session.closed {"cause":"finish","messageId":"m","releasedClaimIds":["c"]}
intent.published {"mode":"edit","state":"active"}
intent.published {"sessionId":"s"}
intent.cleared {}
claim.acquired {"claimId":"c","resource":"file:a","mode":"shared"}
claim.renewed {"claimId":"c","resource":"file:a","mode":"shared"}
claim.released {"claimId":"c","resource":"file:a","ownerSessionId":"s","authority":null,"reason":"r"}
claim.force_released {"claimId":"c","resource":"file:a","ownerSessionId":"s","authority":null,"reason":"r"}
message.recorded {"messageId":"m","threadId":"t","recipientParticipantIds":["p"]}
message.retrieved {"messageId":"m","recipientParticipantId":"p"}
message.acknowledged {"messageId":"m","recipientParticipantId":"p"}
message.offer_succeeded {"messageId":"m","recipientParticipantId":"p","targetSessionId":"s","transport":"t","adapterId":"a","clientVersion":null}
message.offer_failed {"messageId":"m","recipientParticipantId":"p","targetSessionId":"s","transport":"t","adapterId":"a","clientVersion":"1","safeErrorCode":"recipient_busy"}"#;

#[test]
fn every_payload_is_stored_as_the_first_release_stored_it() {
    let resource = Resource::parse("file:a").unwrap();
    let grant = ClaimGrant {
        claim_id: id("c"),
        resource: resource.clone(),
        mode: ClaimMode::Shared,
    };
    let release = ClaimRelease {
        claim_id: id("c"),
        resource,
        owner_session_id: id("s"),
        authority: None,
        reason: Some("r".to_owned()),
    };
    let change = ReceiptChange {
        message_id: id("m"),
        recipient_participant_id: id("p"),
    };
    let offer = Offer {
        message_id: id("m"),
        recipient_participant_id: id("p"),
        target_session_id: id("s"),
        transport: "t".to_owned(),
        adapter_id: "a".to_owned(),
        client_version: None,
        refusal: None,
    };
    let payloads = [
        Payload::WorkspaceMaterialised(HistoryStart::SecondLiveSession),
        Payload::WorkspaceMaterialised(HistoryStart::FirstClaimOrMessage),
        Payload::SessionOpened { replaced: None },
        Payload::SessionOpened {
            replaced: Some(id("s")),
        },
        Payload::SessionBeforeHistory {
            session_id: id("s"),
        },
        Payload::SessionClosed {},
        Payload::SessionFinished(Finish {
            message_id: id("m"),
            released_claim_ids: vec![id("c")],
        }),
        Payload::IntentPublished {
            mode: IntentMode::Edit,
            state: IntentState::Active,
        },
        Payload::IntentBeforeHistory {
            session_id: id("s"),
        },
        Payload::IntentCleared {},
        Payload::ClaimAcquired(grant.clone()),
        Payload::ClaimRenewed(grant),
        Payload::ClaimReleased(release.clone()),
        Payload::ClaimForceReleased(release),
        Payload::MessageRecorded(MessageRecorded {
            message_id: id("m"),
            thread_id: id("t"),
            recipient_participant_ids: vec![id("p")],
        }),
        Payload::MessageRetrieved(change.clone()),
        Payload::MessageAcknowledged(change),
        Payload::OfferSucceeded(offer.clone()),
        Payload::OfferFailed(Offer {
            client_version: Some("1".to_owned()),
            refusal: Some(WakeRefusal::RecipientBusy),
            ..offer
        }),
    ];
    let mut lines = Vec::new();
    for payload in &payloads {
        let type_name = payload.event_type();
        lines.push(format!(
            "{type_name} {}",
            serde_json::to_string(payload).unwrap()
        ));
    }
    assert_eq!(lines.join("\n"), STORED);
}
