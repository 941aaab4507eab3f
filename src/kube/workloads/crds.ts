/** The custom kinds that run pods. Each is also in `WORKLOAD_KINDS`. */
import { rollout } from './argo.js';
import { deployment, replicated, type WorkloadReader } from './built-in.js';
import { kruiseDaemonSet, kruiseReplicated } from './kruise.js';
import { edgeApplication } from './kubeedge.js';
import { yurtAppDaemon, yurtAppSet, yurtStaticSet } from './openyurt.js';
import { grid } from './superedge.js';

export const CRD_READERS: ReadonlyMap<string, WorkloadReader> = new Map([
  ['EdgeApplication.apps.kubeedge.io', edgeApplication],
  ['YurtAppSet.apps.openyurt.io', yurtAppSet],
  ['YurtAppDaemon.apps.openyurt.io', yurtAppDaemon],
  ['YurtStaticSet.apps.openyurt.io', yurtStaticSet],
  ['DeploymentGrid.superedge.io', grid(deployment)],
  ['StatefulSetGrid.superedge.io', grid(replicated)],
  ['Rollout.argoproj.io', rollout],
  ['CloneSet.apps.kruise.io', kruiseReplicated],
  ['StatefulSet.apps.kruise.io', kruiseReplicated],
  ['DaemonSet.apps.kruise.io', kruiseDaemonSet],
]);
