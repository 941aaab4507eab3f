/** The custom kinds that run pods. Each is also in `WORKLOAD_KINDS`. */
import { deployment, fromSpec, reader, replicated, type WorkloadReader } from './built-in.js';
import { edgeApplication } from './kubeedge.js';
import { yurtApp } from './openyurt.js';
import { grid } from './superedge.js';

export const CRD_READERS: ReadonlyMap<string, WorkloadReader> = new Map([
  ['EdgeApplication.apps.kubeedge.io', edgeApplication],
  ['YurtAppSet.apps.openyurt.io', yurtApp],
  ['YurtAppDaemon.apps.openyurt.io', yurtApp],
  ['DeploymentGrid.superedge.io', grid(deployment)],
  ['StatefulSetGrid.superedge.io', grid(replicated)],
  ['Rollout.argoproj.io', reader(replicated)],
  ['CloneSet.apps.kruise.io', reader(replicated)],
  ['DaemonSet.apps.kruise.io', reader((spec, path) => fromSpec(spec, path, { mode: 'daemon', replicas: 1 }))],
]);
