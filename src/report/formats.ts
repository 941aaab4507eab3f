export const FILE_FORMATS = ['text', 'json', 'sarif', 'junit', 'github'] as const;
export const CLUSTER_FORMATS = [...FILE_FORMATS, 'policyreport', 'openreports'] as const;

export type Format = (typeof CLUSTER_FORMATS)[number];
