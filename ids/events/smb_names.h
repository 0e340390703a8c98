/* SMB's and DCERPC's numbers, by the names in Suricata's records. Each list has the common ones. */
#ifndef IDS_EVENTS_SMB_NAMES_H
#define IDS_EVENTS_SMB_NAMES_H

#include "ids/events/names.h"

extern const number_name smb1_commands[], smb2_commands[], nt_statuses[], dos_errors[],
    smb_functions[], smb_dispositions[], rpc_types[];

#endif
