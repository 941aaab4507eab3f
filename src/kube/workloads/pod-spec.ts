/** The fields of a pod that decide where it can run. They are all that the state keeps of a pod spec. */
import type { Shape } from '../../text/shape.js';

const CONTAINER: Shape = {
  name: true,
  restartPolicy: true,
  ports: { containerPort: true, hostPort: true, protocol: true, hostIP: true },
};

export const POD_SPEC_SHAPE: Shape = {
  containers: CONTAINER,
  initContainers: CONTAINER,
  hostNetwork: true,
  nodeName: true,
  nodeSelector: true,
  affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: true } },
  tolerations: { key: true, operator: true, value: true, effect: true },
  priority: true,
  priorityClassName: true,
  preemptionPolicy: true,
};

export const TEMPLATE_SHAPE: Shape = { spec: POD_SPEC_SHAPE };
