/** Tells, from the cluster alone, the failures that no policy claims to predict. */

const messageOf = ({ status }) => status.conditions?.find(({ type }) => type === 'PodScheduled')?.message ?? '';
const makerOf = ({ metadata }) => metadata.ownerReferences?.[0].uid ?? metadata.uid;
export const revisionOf = (pod) => `${makerOf(pod)} ${pod.metadata.labels['controller-revision-hash']}`;

const hasRequests = ({ spec }) =>
  [...spec.containers, ...(spec.initContainers ?? [])].some(({ resources }) => resources.requests);

/** Why a waiting pod is outside the rules, given all the pods of its scenario. Undefined if it is inside them. */
export function whyLeftOut(pod, pods) {
  const message = messageOf(pod);
  const others = pods.filter((each) => each.spec.nodeName && revisionOf(each) !== revisionOf(pod));
  const isOwn = ({ metadata }) => metadata.labels.app === pod.metadata.labels.app;
  const isSpread = /spread constraints(?! \(missing)/.test(message);
  if (/Insufficient/.test(message) && others.some(hasRequests)) return 'other pods use the resources';
  if (isSpread && others.some(isOwn)) return 'old pods count in the spread';
  if ((isSpread || /anti-affinity/.test(message)) && /free ports/.test(message) && !others.every(isOwn)) {
    return "another workload's port narrows the domains";
  }
  return undefined;
}
