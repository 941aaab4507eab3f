/** kubeadm's own documents. Its KubeletConfiguration and patches are ordinary config files. */
import { fieldLayer } from '../formats/config.js';
import { namedFlags, type Flag } from '../formats/flags.js';
import type { Layer } from '../layer.js';
import type { Cursor, Origin } from '../origin.js';
import { declaredVersion, type DeclaredVersion, type DefaultDriver } from '../plan.js';
import type { Carrier } from './carrier.js';

interface KubeadmDocument {
  readonly file: string;
  readonly origin: Origin;
  /** Its API version came with kubeadm 1.22 or later. */
  readonly isRecent: boolean;
}

export interface Registration extends KubeadmDocument {
  readonly role: 'registration';
  readonly phase: 'init' | 'join';
  readonly layer: Layer;
  readonly flags: readonly Flag[];
}

export interface KubeadmCluster extends KubeadmDocument {
  readonly role: 'cluster';
  readonly version?: DeclaredVersion;
}

function describe(document: Cursor): KubeadmDocument {
  const isRecent = /^kubeadm\.k8s\.io\/v1(?:beta[3-9])?$/.test(document.at('apiVersion').string ?? '');
  return { file: document.file, origin: document.origin, isRecent };
}

export function readRegistration(phase: Registration['phase'], configuration: Cursor): Registration {
  const registration = configuration.at('nodeRegistration');
  return {
    ...describe(configuration),
    role: 'registration',
    phase,
    layer: fieldLayer('containerRuntimeEndpoint', registration.at('criSocket')),
    flags: namedFlags(registration.at('kubeletExtraArgs')),
  };
}

/** `isSurelyRecent`: the carrier's own form shows that kubeadm is 1.22 or later. */
export function kubeadmDriver(isSurelyRecent: boolean): DefaultDriver {
  return { by: 'kubeadm', driver: 'systemd', since: isSurelyRecent ? undefined : [1, 22] };
}

export const kubeadmInit: Carrier = { parts: (document) => [readRegistration('init', document)] };
export const kubeadmJoin: Carrier = { parts: (document) => [readRegistration('join', document)] };
export const kubeadmCluster: Carrier = {
  parts: (document) => [
    { ...describe(document), role: 'cluster', version: declaredVersion(document.at('kubernetesVersion')) },
  ],
};
