BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('v3.2.0.a');
CREATE TABLE studies (
	study_id INTEGER NOT NULL, 
	study_name VARCHAR(512) NOT NULL, 
	PRIMARY KEY (study_id)
);
INSERT INTO "studies" VALUES(1,'rows-straddling-e3dbb1');
INSERT INTO "studies" VALUES(2,'rows-initializers-3785f0');
CREATE TABLE study_directions (
	study_direction_id INTEGER NOT NULL, 
	direction VARCHAR(8) NOT NULL, 
	study_id INTEGER NOT NULL, 
	objective INTEGER NOT NULL, 
	PRIMARY KEY (study_direction_id), 
	UNIQUE (study_id, objective), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
INSERT INTO "study_directions" VALUES(1,'MINIMIZE',1,0);
INSERT INTO "study_directions" VALUES(2,'MINIMIZE',2,0);
CREATE TABLE study_system_attributes (
	study_system_attribute_id INTEGER NOT NULL, 
	study_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (study_system_attribute_id), 
	UNIQUE (study_id, "key"), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
CREATE TABLE study_user_attributes (
	study_user_attribute_id INTEGER NOT NULL, 
	study_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (study_user_attribute_id), 
	UNIQUE (study_id, "key"), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
INSERT INTO "study_user_attributes" VALUES(1,1,'straddled','{"format": 1, "data": "3d60ef8661e376f8 with c6476d26b5c9bff1", "label": "None", "space": "straddled; straddled.gain 0.25 to 4 (log); straddled.scaling [''none'', ''fan_in'', ''even'']; straddled.shuffle 0 to 1; straddled.noise 0 to 0.2; straddled.repeat [False, True]", "objective": "final_loss", "target": "None", "seeds": "1", "layers": "64,2,64", "activation": "relu", "output": "linear", "scale": "standard", "loss": "rmse", "optimizer": "adam", "learning_rate": "0.001", "batch_size": "64", "epochs": "2", "seed": "0", "architecture": "dense"}');
INSERT INTO "study_user_attributes" VALUES(3,1,'target_loss','1.08137513200442');
INSERT INTO "study_user_attributes" VALUES(4,2,'straddled','{"format": 1, "data": "3d60ef8661e376f8 with c6476d26b5c9bff1", "label": "None", "space": "straddled,glorot_uniform,glorot_normal,identity,he_normal,he_uniform,orthogonal,random_normal,idinit,looks_linear,lsuv,pca,recurrent_identity,sample_associated,straddled_full,zero_hadamard; straddled.gain 0.25 to 4 (log); straddled.scaling [''none'', ''fan_in'', ''even'']; straddled.shuffle 0 to 1; straddled.noise 0 to 0.2; straddled.repeat [False, True]; orthogonal.gain 0.5 to 2 (log); random_normal.std 0.005 to 0.5 (log); idinit.noise 1e-06 to 0.1 (log); pca.ridge 0.0001 to 0.1 (log); pca.steps 2 to 20; sample_associated.keep 0.5 to 1.5; sample_associated.step 0 to 1", "objective": "final_loss", "target": "None", "seeds": "1", "layers": "64,2,64", "activation": "relu", "output": "linear", "scale": "standard", "loss": "rmse", "optimizer": "adam", "learning_rate": "0.001", "batch_size": "64", "epochs": "2", "seed": "0", "architecture": "dense"}');
INSERT INTO "study_user_attributes" VALUES(6,2,'target_loss','1.08137513200442');
CREATE TABLE trial_heartbeats (
	trial_heartbeat_id INTEGER NOT NULL, 
	trial_id INTEGER NOT NULL, 
	heartbeat DATETIME NOT NULL, 
	PRIMARY KEY (trial_heartbeat_id), 
	UNIQUE (trial_id), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
CREATE TABLE trial_intermediate_values (
	trial_intermediate_value_id INTEGER NOT NULL, 
	trial_id INTEGER NOT NULL, 
	step INTEGER NOT NULL, 
	intermediate_value FLOAT, 
	intermediate_value_type VARCHAR(7) NOT NULL, 
	PRIMARY KEY (trial_intermediate_value_id), 
	UNIQUE (trial_id, step), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
CREATE TABLE trial_params (
	param_id INTEGER NOT NULL, 
	trial_id INTEGER, 
	param_name VARCHAR(512), 
	param_value FLOAT, 
	distribution_json TEXT, 
	PRIMARY KEY (param_id), 
	UNIQUE (trial_id, param_name), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_params" VALUES(1,1,'straddled.gain',1.0,'{"name": "FloatDistribution", "attributes": {"step": null, "low": 0.25, "high": 4.0, "log": true}}');
INSERT INTO "trial_params" VALUES(2,1,'straddled.scaling',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["none", "fan_in", "even"]}}');
INSERT INTO "trial_params" VALUES(3,1,'straddled.shuffle_on',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [false, true]}}');
INSERT INTO "trial_params" VALUES(4,1,'straddled.noise_on',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [false, true]}}');
INSERT INTO "trial_params" VALUES(5,1,'straddled.repeat',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [false, true]}}');
INSERT INTO "trial_params" VALUES(6,2,'straddled.gain',7.07106781186547572737e-01,'{"name": "FloatDistribution", "attributes": {"step": null, "low": 0.25, "high": 4.0, "log": true}}');
INSERT INTO "trial_params" VALUES(7,2,'straddled.scaling',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["none", "fan_in", "even"]}}');
INSERT INTO "trial_params" VALUES(8,2,'straddled.shuffle_on',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [false, true]}}');
INSERT INTO "trial_params" VALUES(9,2,'straddled.noise_on',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [false, true]}}');
INSERT INTO "trial_params" VALUES(10,2,'straddled.repeat',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [false, true]}}');
INSERT INTO "trial_params" VALUES(11,3,'initializer',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["straddled", "glorot_uniform", "glorot_normal", "identity", "he_normal", "he_uniform", "orthogonal", "random_normal", "idinit", "looks_linear", "lsuv", "pca", "recurrent_identity", "sample_associated", "straddled_full", "zero_hadamard"]}}');
INSERT INTO "trial_params" VALUES(12,3,'straddled.gain',1.0,'{"name": "FloatDistribution", "attributes": {"step": null, "low": 0.25, "high": 4.0, "log": true}}');
INSERT INTO "trial_params" VALUES(13,3,'straddled.scaling',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["none", "fan_in", "even"]}}');
INSERT INTO "trial_params" VALUES(14,3,'straddled.shuffle_on',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [false, true]}}');
INSERT INTO "trial_params" VALUES(15,3,'straddled.noise_on',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [false, true]}}');
INSERT INTO "trial_params" VALUES(16,3,'straddled.repeat',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [false, true]}}');
INSERT INTO "trial_params" VALUES(17,4,'initializer',1.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["straddled", "glorot_uniform", "glorot_normal", "identity", "he_normal", "he_uniform", "orthogonal", "random_normal", "idinit", "looks_linear", "lsuv", "pca", "recurrent_identity", "sample_associated", "straddled_full", "zero_hadamard"]}}');
CREATE TABLE trial_system_attributes (
	trial_system_attribute_id INTEGER NOT NULL, 
	trial_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (trial_system_attribute_id), 
	UNIQUE (trial_id, "key"), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_system_attributes" VALUES(1,1,'fixed_params','{"initializer": "straddled", "straddled.gain": 1.0, "straddled.scaling": "none", "straddled.shuffle": 0.0, "straddled.noise": 0.0, "straddled.repeat": false, "straddled.shuffle_on": false, "straddled.noise_on": false}');
INSERT INTO "trial_system_attributes" VALUES(2,2,'fixed_params','{"initializer": "straddled", "straddled.gain": 0.7071067811865476, "straddled.scaling": "none", "straddled.shuffle": 0.0, "straddled.noise": 0.0, "straddled.repeat": false, "straddled.shuffle_on": false, "straddled.noise_on": false}');
INSERT INTO "trial_system_attributes" VALUES(3,3,'fixed_params','{"initializer": "straddled", "straddled.gain": 1.0, "straddled.scaling": "none", "straddled.shuffle": 0.0, "straddled.noise": 0.0, "straddled.repeat": false, "straddled.shuffle_on": false, "straddled.noise_on": false}');
INSERT INTO "trial_system_attributes" VALUES(4,4,'fixed_params','{"initializer": "glorot_uniform"}');
CREATE TABLE trial_user_attributes (
	trial_user_attribute_id INTEGER NOT NULL, 
	trial_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (trial_user_attribute_id), 
	UNIQUE (trial_id, "key"), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_user_attributes" VALUES(2,1,'values','{"initializer": "straddled", "straddled.gain": 1.0, "straddled.scaling": "none", "straddled.shuffle": 0.0, "straddled.noise": 0.0, "straddled.repeat": false}');
INSERT INTO "trial_user_attributes" VALUES(3,1,'papers','true');
INSERT INTO "trial_user_attributes" VALUES(4,1,'initializer','"straddled"');
INSERT INTO "trial_user_attributes" VALUES(6,2,'values','{"initializer": "straddled", "straddled.gain": 0.707, "straddled.scaling": "none", "straddled.shuffle": 0.0, "straddled.noise": 0.0, "straddled.repeat": false}');
INSERT INTO "trial_user_attributes" VALUES(7,2,'papers','false');
INSERT INTO "trial_user_attributes" VALUES(8,2,'initializer','"straddled:gain=0.707"');
INSERT INTO "trial_user_attributes" VALUES(10,3,'values','{"initializer": "straddled", "straddled.gain": 1.0, "straddled.scaling": "none", "straddled.shuffle": 0.0, "straddled.noise": 0.0, "straddled.repeat": false}');
INSERT INTO "trial_user_attributes" VALUES(11,3,'papers','true');
INSERT INTO "trial_user_attributes" VALUES(12,3,'initializer','"straddled"');
INSERT INTO "trial_user_attributes" VALUES(14,4,'values','{"initializer": "glorot_uniform"}');
INSERT INTO "trial_user_attributes" VALUES(15,4,'papers','false');
INSERT INTO "trial_user_attributes" VALUES(16,4,'initializer','"glorot_uniform"');
CREATE TABLE trial_values (
	trial_value_id INTEGER NOT NULL, 
	trial_id INTEGER NOT NULL, 
	objective INTEGER NOT NULL, 
	value FLOAT, 
	value_type VARCHAR(7) NOT NULL, 
	PRIMARY KEY (trial_value_id), 
	UNIQUE (trial_id, objective), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_values" VALUES(1,1,0,1.08137513200442,'FINITE');
INSERT INTO "trial_values" VALUES(2,2,0,9.05078118046124813211e-01,'FINITE');
INSERT INTO "trial_values" VALUES(3,3,0,1.08137513200442,'FINITE');
INSERT INTO "trial_values" VALUES(4,4,0,9.15472954511642456054e-01,'FINITE');
CREATE TABLE trials (
	trial_id INTEGER NOT NULL, 
	number INTEGER, 
	study_id INTEGER, 
	state VARCHAR(8) NOT NULL, 
	datetime_start DATETIME, 
	datetime_complete DATETIME, 
	PRIMARY KEY (trial_id), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
INSERT INTO "trials" VALUES(1,0,1,'COMPLETE','2027-01-02 12:05:48.276550','2027-01-02 12:05:49.541800');
INSERT INTO "trials" VALUES(2,1,1,'COMPLETE','2027-01-02 12:05:48.429677','2027-01-02 12:05:49.597027');
INSERT INTO "trials" VALUES(3,0,2,'COMPLETE','2027-01-02 12:05:56.444018','2027-01-02 12:05:57.480955');
INSERT INTO "trials" VALUES(4,1,2,'COMPLETE','2027-01-02 12:05:56.609689','2027-01-02 12:05:57.539977');
CREATE TABLE version_info (
	version_info_id INTEGER NOT NULL, 
	schema_version INTEGER, 
	library_version VARCHAR(256), 
	PRIMARY KEY (version_info_id), 
	CHECK (version_info_id=1)
);
INSERT INTO "version_info" VALUES(1,12,'5.1.0');
CREATE UNIQUE INDEX ix_studies_study_name ON studies (study_name);
CREATE INDEX ix_trials_study_id ON trials (study_id);
COMMIT;
