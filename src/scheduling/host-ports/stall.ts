/** Whether a rolling update stalls because the old pods hold a host port that the new pods need. */
import type { Claim } from '../../kube/claims.js';
import { anyIsCertain } from '../filters/filter.js';
import { predictStall, type Stall, type Update } from '../stall.js';
import { hostPortStateOf } from './filter.js';
import { oldPodsCannotStart } from './rollout-history.js';
import { workloadTreeOf } from './workload-tree.js';

export interface PortStall extends Stall {
  /** A port that the old pods hold and the new pods want. */
  readonly claim: Claim;
}

export function sharedClaim({ before, after }: Update): Claim | undefined {
  return after.podSet.claims.find((each) => before.podSet.hostPorts.blocks(each));
}

export function predictPortStall(update: Update): PortStall | undefined {
  const claim = sharedClaim(update);
  if (!claim) return undefined;
  const { judged } = update.after;
  const restCannotStart = judged.derive(oldPodsCannotStart);
  if (restCannotStart && workloadTreeOf(judged.cluster).countPods(judged.workload.key) === 0) return undefined;
  const stall = predictStall(update, {
    placeOf: ({ name }) => name,
    rulesOut: anyIsCertain,
    oldPods: { isOn: ({ name }) => hostPortStateOf(update.before).hasOwnPodOn(name), restCannotStart },
  });
  return stall && { ...stall, claim };
}
