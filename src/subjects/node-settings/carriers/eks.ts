/** nodeadm's NodeConfig, and the two carriers that hand their settings to it: Karpenter and eksctl. */
import { at } from '../../../text/value.js';
import { Embedded } from '../embedded.js';
import { configLayer } from '../formats/config.js';
import { commandLineFlags, flagsLayer } from '../formats/flags.js';
import { isMime, mimeParts } from '../formats/mime.js';
import { defaultsLayer, type Defaults, type Layer } from '../layer.js';
import { textAt, type Cursor, type Origin } from '../origin.js';
import { groupBy } from '../pairing.js';
import { declaredVersion, type NodeDescription } from '../node-description.js';
import { readToml, type RuntimeFile } from '../runtimes.js';
import type { Carrier } from './carrier.js';

/** Its size depends on the instance type. */
const KUBE_RESERVED: Defaults = { 'kubeReserved.memory': undefined };
const NODEADM: Defaults = {
  ...KUBE_RESERVED,
  systemReservedCgroup: '/system',
  kubeReservedCgroup: '/runtime',
  containerRuntime: 'containerd',
};
const defaultDriver = { by: 'nodeadm', driver: 'systemd' };

function containerdOf(nodeConfig: Cursor, embedded: Embedded): RuntimeFile[] {
  const { string: content, origin } = nodeConfig.at('spec', 'containerd', 'config');
  return content === undefined ? [] : readToml('', textAt(origin, content), embedded, true);
}

/** nodeadm merges NodeConfigs in order. `last` is laid over their configs, and under their flags. */
function describeNodeadm(
  origin: Origin,
  nodeConfigs: readonly Cursor[],
  embedded: Embedded,
  last: Layer = [],
): NodeDescription {
  const kubelets = nodeConfigs.map((each) => each.at('spec', 'kubelet'));
  const runtimeFiles = nodeConfigs.flatMap((each) => containerdOf(each, embedded));
  return {
    origin,
    layers: [
      defaultsLayer('nodeadm', origin, NODEADM),
      ...kubelets.map((kubelet) => configLayer(kubelet.at('config'))),
      last,
      flagsLayer(kubelets.flatMap((kubelet) => commandLineFlags(kubelet.at('flags')))),
    ],
    fragment: embedded.unchecked !== undefined,
    defaultDriver,
    isPool: true,
    runtimeFiles: runtimeFiles.length > 0 ? runtimeFiles : undefined,
  };
}

export const nodeConfig: Carrier = {
  together: (documents) =>
    groupBy(documents, ({ file }) => file).flatMap((inFile) =>
      inFile.slice(0, 1).map(({ origin }) => describeNodeadm(origin, inFile, new Embedded())),
    ),
};

/** The NodeConfigs in user data, which is one bare or a MIME archive. */
function nodeConfigsIn({ string = '', origin }: Cursor, embedded: Embedded): Cursor[] {
  const whole = string.includes('node.eks.aws') ? embedded.decode(string, origin) : undefined;
  if (!whole) return [];
  const texts = !isMime(whole.content)
    ? [whole]
    : mimeParts(whole.content)
        .filter(({ headers }) => headers.includes('application/node.eks.aws'))
        .flatMap(({ headers, body, skipped }) => {
          if (!/^Content-Transfer-Encoding:[ \t]*base64/im.test(headers)) return textAt(origin, body, skipped);
          return embedded.decode(body, origin, { transfer: 'base64' }) ?? [];
        });
  return texts.flatMap((text) => embedded.documents(text)).filter(({ value }) => at(value, ['kind']) === 'NodeConfig');
}

export const ec2NodeClass: Carrier = {
  descriptions(object, embedded) {
    const nodeConfigs = nodeConfigsIn(object.at('spec', 'userData'), embedded);
    const kubelet = configLayer(object.at('spec', 'kubelet'));
    if (nodeConfigs.length === 0 && kubelet.length === 0) return [];
    // Karpenter appends its own NodeConfig to the user's.
    return [describeNodeadm(object.origin, nodeConfigs, embedded, kubelet)];
  },
};

function eksctlDefaults(amiFamily: string | undefined): Defaults {
  if (amiFamily === 'AmazonLinux2023') return NODEADM;
  if (amiFamily !== undefined && amiFamily !== 'AmazonLinux2') return KUBE_RESERVED;
  // Which family is the default, and so who names the cgroups, depends on the release of eksctl.
  return { ...KUBE_RESERVED, systemReservedCgroup: undefined, kubeReservedCgroup: undefined };
}

export const eksctl: Carrier = {
  descriptions(cluster) {
    const common = { version: declaredVersion(cluster.at('metadata', 'version')), isPool: true };
    const groups = cluster.at('nodeGroups').items();
    if (groups.length === 0) return [{ ...common, origin: cluster.origin, layers: [] }];
    return groups.map((group) => {
      const defaults = eksctlDefaults(group.at('amiFamily').string);
      return {
        ...common,
        origin: group.origin,
        scope: group.at('name').string,
        layers: [defaultsLayer('eksctl', group.origin, defaults), configLayer(group.at('kubeletExtraConfig'))],
        defaultDriver: defaults === KUBE_RESERVED ? undefined : defaultDriver,
      };
    });
  },
};
