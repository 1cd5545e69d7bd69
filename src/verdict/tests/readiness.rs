//! Tests the rule that says whether a commit is ready.

use crate::verdict::advice;
use crate::verdict::readiness::{Doubt, Readiness};

fn all_met() -> Readiness {
    Readiness {
        counted: 3,
        ..Readiness::default()
    }
}

#[test]
fn a_commit_is_ready_when_every_lane_is_met() {
    let readiness = all_met();
    assert!(readiness.is_ready());
    assert_eq!(readiness.summary(), "3 of 3 lanes meet their policy");
    assert_eq!(readiness.doubt(), None);
    assert_eq!(advice::for_doubt(&readiness), None);
}

#[test]
fn one_unmet_lane_is_enough_to_be_unready() {
    let readiness = Readiness {
        unmet: 1,
        ..all_met()
    };
    assert!(!readiness.is_ready());
    assert_eq!(readiness.summary(), "1 of 3 lanes do not meet their policy");
}

#[test]
fn a_commit_that_no_lane_vouches_for_is_not_ready() {
    let readiness = Readiness::default();
    assert!(!readiness.is_ready());
    assert_eq!(readiness.doubt(), Some(Doubt::NoLaneCounts));
}

#[test]
fn an_unreadable_receipt_keeps_a_commit_from_being_ready() {
    let readiness = Readiness {
        unreadable: vec!["receipts/a b".to_owned()],
        ..all_met()
    };
    assert!(!readiness.is_ready());
    assert_eq!(
        readiness.summary(),
        "a receipt that cannot be read may hold a fail: receipts/a b"
    );
    assert_eq!(
        advice::for_doubt(&readiness).unwrap(),
        "rm -r 'receipts/a b'; pretag run; pretag record"
    );
}

#[test]
fn a_commit_can_be_unready_although_there_is_no_advice() {
    let readiness = Readiness {
        refused: 1,
        ..all_met()
    };
    assert!(!readiness.is_ready());
    assert_eq!(readiness.doubt(), Some(Doubt::RefusedReceipt));
    assert_eq!(advice::for_doubt(&readiness), None);
}

#[test]
fn unmet_lanes_are_named_before_any_doubt() {
    let readiness = Readiness {
        unmet: 2,
        unreadable: vec!["receipts/a".to_owned()],
        ..all_met()
    };
    assert_eq!(readiness.summary(), "2 of 3 lanes do not meet their policy");
}
